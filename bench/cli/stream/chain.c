/* Sets the chain up: devices, kernels, their arguments, and the buffers between them. */
#include "bench/cli/stream/chain.h"

#include "bench/common/command.h"

#include <err.h>
#include <stdlib.h>
#include <sys/stat.h>

struct link *chain_links(const struct chain *chain, size_t device)
{
    return &chain->links[device * chain->job->step_count];
}

/* Each use of a file is another instance of it, with its own statics, as in a pipe of commands. */
static uint64_t earlier_uses(const struct job *job, const struct step *step)
{
    uint64_t uses = 0;
    struct stat own, other;
    for (const struct step *before = job->steps; before < step; before++)
        uses += stat(step->path, &own) == 0 && stat(before->path, &other) == 0 &&
                own.st_dev == other.st_dev && own.st_ino == other.st_ino;
    return uses;
}

static int build_link(struct link *link, ferry_device *device, const struct job *job)
{
    link->args = command_need(calloc(STANDARD_ARGS + job->argument_count, sizeof *link->args));
    link->arg_count = STANDARD_ARGS;

    ferry_kernel_options options = {.struct_size = sizeof options,
                                    .path = link->step->path,
                                    .name = link->step->name,
                                    .defines = job->defines,
                                    .define_count = job->define_count,
                                    .instance = earlier_uses(job, link->step)};
    ferry_status status = ferry_kernel_create(device, &options, &link->kernel);

    /* To a script, a missing compiler, file or function is one more way not to build. */
    return command_report(status == FERRY_UNAVAILABLE ? FERRY_BUILD_FAILED : status);
}

static int open_device(struct chain *chain, size_t device)
{
    const struct job *job = chain->job;
    ferry_device_options options = {.struct_size = sizeof options, .cores = job->cores};
    ferry_status status = ferry_open(job->devices[device], &options, &chain->devices[device]);
    if (status == FERRY_OK)
        status = ferry_queue_create(chain->devices[device], NULL, &chain->queues[device]);

    int code = command_report(status);
    struct link *links = chain_links(chain, device);
    for (size_t i = 0; i < job->step_count && code == COMMAND_OK; i++) {
        links[i].step = &job->steps[i];
        code = build_link(&links[i], chain->devices[device], job);
    }
    return code;
}

/* Each of several devices would have its own statics, and see only some of the chunks. */
static void keep_statics_on_one_device(struct chain *chain)
{
    for (size_t i = 0; i < chain->device_count * chain->job->step_count && chain->device_count > 1;
         i++) {
        ferry_kernel_info info = {.struct_size = sizeof info};
        if (ferry_kernel_describe(chain->links[i].kernel, &info) == FERRY_OK && !info.has_statics)
            continue;
        warnx("note: %s may keep state in static variables, so only the first --device is used",
              chain->links[i].step->label);
        chain->device_count = 1;
    }
}

/* The buffer lasts until chain_close(). */
static ferry_status allocate(struct chain *chain, size_t device, size_t bytes, ferry_buffer *buffer)
{
    ferry_status status = ferry_alloc(ferry_device_pool(chain->devices[device]), bytes, 0, buffer);
    if (status == FERRY_OK) {
        chain->buffers =
            command_need(reallocarray(chain->buffers, chain->buffer_count + 1, sizeof *buffer));
        chain->buffers[chain->buffer_count++] = *buffer;
    }
    return status;
}

/* Makes a buffer that holds `contents`, or zeros if that is NULL. */
static int upload(struct chain *chain, size_t device, const void *contents, size_t bytes,
                  ferry_buffer *buffer)
{
    ferry_status status = allocate(chain, device, bytes, buffer);
    if (status != FERRY_OK || bytes == 0)
        return command_report(status);

    void *zeros = contents ? NULL : command_need(calloc(1, bytes));
    ferry_queue *queue = chain->queues[device];
    status = ferry_write(queue, *buffer, 0, contents ? contents : zeros, bytes, NULL);
    if (status == FERRY_OK)
        status = ferry_finish(queue);
    free(zeros);
    return command_report(status);
}

/* Appends the argument to each link that takes it. Links share no memory. */
static int append_argument(struct chain *chain, const struct job_argument *argument)
{
    const struct job *job = chain->job;
    const struct argument *value = &argument->value;
    char *contents = NULL;
    size_t bytes = value->state_bytes;
    int code = COMMAND_OK;
    if (value->kind == ARGUMENT_FILE)
        code = argument_read_file(value, &contents, &bytes);

    for (size_t i = 0; i < chain->device_count * job->step_count && code == COMMAND_OK; i++) {
        if (argument->step != EVERY_STEP && argument->step != i % job->step_count)
            continue;
        ferry_arg arg = value->scalar;
        if (value->kind != ARGUMENT_SCALAR) {
            ferry_buffer buffer = {0};
            code = upload(chain, i / job->step_count, contents, bytes, &buffer);
            arg = ferry_at(buffer, 0);
        }
        struct link *link = &chain->links[i];
        link->args[link->arg_count++] = arg;
    }
    free(contents);
    return code;
}

/* A launch of no items compares arguments with parameters, and runs nothing. */
static int check_arguments(struct chain *chain, size_t device)
{
    ferry_buffer any;
    ferry_status status = allocate(chain, device, 1, &any);
    if (status != FERRY_OK)
        return command_report(status);

    struct link *links = chain_links(chain, device);
    for (struct link *link = links; link < links + chain->job->step_count; link++) {
        link->args[ARG_IN] = link->args[ARG_OUT] = ferry_at(any, 0);
        link->args[ARG_ITEMS] = link->args[ARG_FIRST] = ferry_u64(0);
        status =
            ferry_launch(chain->queues[device], link->kernel, 0, link->args, link->arg_count, NULL);
        if (status == FERRY_INVALID)
            return command_fail(COMMAND_USAGE,
                                "%s: %s\nA kernel takes (const In *in, Out *out, uint64_t items, "
                                "uint64_t first), then a parameter for each --arg that follows it.",
                                link->step->label, ferry_error());
        if (status != FERRY_OK)
            return command_report(status);
    }
    return COMMAND_OK;
}

int chain_open(struct chain *chain, const struct job *job)
{
    size_t count = job->device_count;
    *chain = (struct chain){
        .job = job,
        .devices = command_need(calloc(count, sizeof(ferry_device *))),
        .device_count = count,
        .queues = command_need(calloc(count, sizeof(ferry_queue *))),
        .links = command_need(calloc(count * job->step_count, sizeof *chain->links))};

    int code = COMMAND_OK;
    for (size_t device = 0; device < count && code == COMMAND_OK; device++)
        code = open_device(chain, device);
    if (code == COMMAND_OK)
        keep_statics_on_one_device(chain);
    for (size_t i = 0; i < job->argument_count && code == COMMAND_OK; i++)
        code = append_argument(chain, &job->arguments[i]);
    for (size_t device = 0; device < chain->device_count && code == COMMAND_OK; device++)
        code = check_arguments(chain, device);
    return code;
}

/* One buffer is enough however deep the pipeline is: a device works on its chunks in order. */
static int connect_link(struct chain *chain, size_t device, struct link *link, size_t chunk_items)
{
    const struct step *step = link->step;
    size_t history_bytes = step->history * step->in_item, bytes;
    if (__builtin_mul_overflow(chunk_items, step->in_item, &bytes) ||
        __builtin_add_overflow(bytes, history_bytes + GUARD_BYTES, &bytes))
        return command_fail(COMMAND_USAGE, "a chunk for %s is more than any memory holds",
                            step->label);

    int code = command_report(allocate(chain, device, bytes, &link->in));
    if (code == COMMAND_OK && history_bytes > 0)
        code = upload(chain, device, NULL, history_bytes, &link->carry);
    return code;
}

int chain_connect(struct chain *chain, size_t chunk_items)
{
    int code = COMMAND_OK;
    for (size_t device = 0; device < chain->device_count; device++)
        for (size_t i = 1; i < chain->job->step_count && code == COMMAND_OK; i++)
            code = connect_link(chain, device, &chain_links(chain, device)[i], chunk_items);
    return code;
}

int chain_close(struct chain *chain)
{
    const struct job *job = chain->job;
    int code = COMMAND_OK;
    for (size_t i = 0; i < chain->buffer_count; i++) {
        ferry_status status = ferry_free(chain->buffers[i]);
        if (code == COMMAND_OK)
            code = command_report(status);
    }
    free(chain->buffers);
    for (size_t device = 0; device < job->device_count && chain->devices[device]; device++) {
        ferry_status status = ferry_close(chain->devices[device]);
        if (code == COMMAND_OK)
            code = command_report(status);
    }
    for (size_t i = 0; i < job->device_count * job->step_count; i++)
        free(chain->links[i].args);
    free(chain->links);
    free(chain->queues);
    free(chain->devices);
    return code;
}
