/* Sets the chain up: devices, kernels, their arguments, and the buffers between them. */
#include "bench/cli/stream/chain.h"

#include "bench/common/command.h"

#include <err.h>
#include <stdlib.h>
#include <sys/stat.h>

struct link *chain_links(const struct chain *chain, size_t device)
{
    return &chain->links[device * chain->config->kernel_count];
}

/* Counts the earlier kernels of the chain that come from the same file. Each use of a file is a
 * separate instance with its own statics, as in a pipe of commands. */
static uint64_t earlier_uses(const struct config *config, const struct kernel_spec *spec)
{
    uint64_t uses = 0;
    struct stat own, other;
    for (const struct kernel_spec *before = config->specs; before < spec; before++)
        uses += stat(spec->path, &own) == 0 && stat(before->path, &other) == 0 &&
                own.st_dev == other.st_dev && own.st_ino == other.st_ino;
    return uses;
}

static int build_link(struct link *link, ferry_device *device, const struct config *config)
{
    link->args = command_need(calloc(STANDARD_ARGS + config->argument_count, sizeof *link->args));
    link->arg_count = STANDARD_ARGS;

    ferry_kernel_options options = {.struct_size = sizeof options,
                                    .path = link->spec->path,
                                    .name = link->spec->name,
                                    .defines = config->defines,
                                    .define_count = config->define_count,
                                    .instance = earlier_uses(config, link->spec)};
    ferry_status status = ferry_kernel_create(device, &options, &link->kernel);

    /* A missing compiler, file or function gets the same exit code as a failed build. */
    return command_report(status == FERRY_UNAVAILABLE ? FERRY_BUILD_FAILED : status);
}

static int open_device(struct chain *chain, size_t device)
{
    const struct config *config = chain->config;
    ferry_device_options options = {.struct_size = sizeof options, .cores = config->cores};
    ferry_status status = ferry_open(config->devices[device], &options, &chain->devices[device]);
    if (status == FERRY_OK)
        status = ferry_queue_create(chain->devices[device], NULL, &chain->queues[device]);

    int code = command_report(status);
    struct link *links = chain_links(chain, device);
    for (size_t i = 0; i < config->kernel_count && code == COMMAND_OK; i++) {
        links[i].spec = &config->specs[i];
        code = build_link(&links[i], chain->devices[device], config);
    }
    return code;
}

/* Uses only the first device if any kernel may keep state. Otherwise each device would have its own
 * statics, and see only some of the chunks. */
static void keep_statics_on_one_device(struct chain *chain)
{
    for (size_t i = 0;
         i < chain->device_count * chain->config->kernel_count && chain->device_count > 1; i++) {
        ferry_kernel_info info = {.struct_size = sizeof info};
        if (ferry_kernel_describe(chain->links[i].kernel, &info) == FERRY_OK && !info.has_statics)
            continue;
        warnx("note: %s may keep state in static variables, so only the first --device is used",
              chain->links[i].spec->label);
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
static int append_argument(struct chain *chain, const struct config_argument *argument)
{
    const struct config *config = chain->config;
    const struct argument *value = &argument->value;
    char *contents = NULL;
    size_t bytes = value->state_bytes;
    int code = COMMAND_OK;
    if (value->kind == ARGUMENT_FILE)
        code = argument_read_file(value, &contents, &bytes);

    for (size_t i = 0; i < chain->device_count * config->kernel_count && code == COMMAND_OK; i++) {
        if (argument->kernel_index != EVERY_KERNEL &&
            argument->kernel_index != i % config->kernel_count)
            continue;
        ferry_arg arg = value->scalar;
        if (value->kind != ARGUMENT_SCALAR) {
            ferry_buffer buffer = {0};
            code = upload(chain, i / config->kernel_count, contents, bytes, &buffer);
            arg = ferry_at(buffer, 0);
        }
        struct link *link = &chain->links[i];
        link->args[link->arg_count++] = arg;
    }
    free(contents);
    return code;
}

/* Checks each kernel's arguments against its parameters with a launch of no items, which runs
 * nothing. */
static int check_arguments(struct chain *chain, size_t device)
{
    ferry_buffer any;
    ferry_status status = allocate(chain, device, 1, &any);
    if (status != FERRY_OK)
        return command_report(status);

    struct link *links = chain_links(chain, device);
    for (struct link *link = links; link < links + chain->config->kernel_count; link++) {
        link->args[ARG_IN] = link->args[ARG_OUT] = ferry_at(any, 0);
        link->args[ARG_ITEMS] = link->args[ARG_FIRST] = ferry_u64(0);
        status =
            ferry_launch(chain->queues[device], link->kernel, 0, link->args, link->arg_count, NULL);
        if (status == FERRY_INVALID)
            return command_fail(COMMAND_USAGE,
                                "%s: %s\nA kernel takes (const In *in, Out *out, uint64_t items, "
                                "uint64_t first), then a parameter for each --arg that follows it.",
                                link->spec->label, ferry_error());
        if (status != FERRY_OK)
            return command_report(status);
    }
    return COMMAND_OK;
}

int chain_open(struct chain *chain, const struct config *config)
{
    size_t count = config->device_count;
    *chain = (struct chain){
        .config = config,
        .devices = command_need(calloc(count, sizeof(ferry_device *))),
        .device_count = count,
        .queues = command_need(calloc(count, sizeof(ferry_queue *))),
        .links = command_need(calloc(count * config->kernel_count, sizeof *chain->links))};

    int code = COMMAND_OK;
    for (size_t device = 0; device < count && code == COMMAND_OK; device++)
        code = open_device(chain, device);
    if (code == COMMAND_OK)
        keep_statics_on_one_device(chain);
    for (size_t i = 0; i < config->argument_count && code == COMMAND_OK; i++)
        code = append_argument(chain, &config->arguments[i]);
    for (size_t device = 0; device < chain->device_count && code == COMMAND_OK; device++)
        code = check_arguments(chain, device);
    return code;
}

/* Allocates a link's input buffer. One buffer is enough however deep the pipeline is, because a
 * device works on its chunks in order. */
static int connect_link(struct chain *chain, size_t device, struct link *link, size_t chunk_items)
{
    const struct kernel_spec *spec = link->spec;
    size_t history_bytes = spec->history * spec->in_item, bytes;
    if (__builtin_mul_overflow(chunk_items, spec->in_item, &bytes) ||
        __builtin_add_overflow(bytes, history_bytes + REDZONE_BYTES, &bytes))
        return command_fail(COMMAND_USAGE, "a chunk for %s is more than any memory holds",
                            spec->label);

    int code = command_report(allocate(chain, device, bytes, &link->in));
    if (code == COMMAND_OK && history_bytes > 0)
        code = upload(chain, device, NULL, history_bytes, &link->carry);
    return code;
}

int chain_connect(struct chain *chain, size_t chunk_items)
{
    int code = COMMAND_OK;
    for (size_t device = 0; device < chain->device_count; device++)
        for (size_t i = 1; i < chain->config->kernel_count && code == COMMAND_OK; i++)
            code = connect_link(chain, device, &chain_links(chain, device)[i], chunk_items);
    return code;
}

int chain_close(struct chain *chain)
{
    const struct config *config = chain->config;
    int code = COMMAND_OK;
    for (size_t i = 0; i < chain->buffer_count; i++) {
        ferry_status status = ferry_free(chain->buffers[i]);
        if (code == COMMAND_OK)
            code = command_report(status);
    }
    free(chain->buffers);
    for (size_t device = 0; device < config->device_count && chain->devices[device]; device++) {
        ferry_status status = ferry_close(chain->devices[device]);
        if (code == COMMAND_OK)
            code = command_report(status);
    }
    for (size_t i = 0; i < config->device_count * config->kernel_count; i++)
        free(chain->links[i].args);
    free(chain->links);
    free(chain->queues);
    free(chain->devices);
    return code;
}
