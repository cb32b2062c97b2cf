/* The work for one chunk: each kernel in turn, with what passes between them kept on the device. */
#include "bench/cli/stream/stage.h"

#include "bench/common/command.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static const double default_latency = 20e-3, least_latency = 1e-9;

/* Arbitrary bytes, unlike any that a kernel is likely to write. */
static const unsigned char guard_pattern[GUARD_BYTES] = {
    0xa7, 0x3d, 0xc9, 0x5b, 0xe3, 0x19, 0x8d, 0x67, 0xb5, 0x2f, 0xd1, 0x4b, 0x97, 0x71, 0xed, 0x13};

static ferry_status check_guard(void *user)
{
    struct link *link = user;
    bool intact = memcmp(link->guard, guard_pattern, GUARD_BYTES) == 0;
    link->verdict = intact ? GUARD_INTACT : GUARD_OVERRUN;
    return intact ? FERRY_OK : FERRY_OUT_OF_RANGE;
}

static ferry_status launch(const ferry_chunk *chunk, const struct link *link, size_t items)
{
    return ferry_launch(chunk->queue, link->kernel, items, link->args, link->arg_count, NULL);
}

/* A forgotten --in-item or --out-item would give garbage and no error. So in the first chunk, the
 * bytes from `end` of the kernel's output on must survive it, or the run fails with no output. */
static ferry_status launch_guarded(const ferry_chunk *chunk, struct link *link, size_t items,
                                   ferry_buffer out, size_t end)
{
    ferry_status status = ferry_write(chunk->queue, out, end, guard_pattern, GUARD_BYTES, NULL);
    if (status == FERRY_OK)
        status = launch(chunk, link, items);
    if (status == FERRY_OK)
        status = ferry_read(chunk->queue, link->guard, out, end, GUARD_BYTES, NULL);
    return status == FERRY_OK ? ferry_call(chunk->queue, check_guard, link, NULL) : status;
}

static ferry_status run_link(const ferry_chunk *chunk, struct link *link, size_t items,
                             ferry_buffer in, ferry_buffer out, size_t out_offset)
{
    link->args[ARG_IN] = ferry_at(in, 0);
    link->args[ARG_OUT] = ferry_at(out, out_offset);
    link->args[ARG_ITEMS] = ferry_u64(items);
    link->args[ARG_FIRST] = ferry_u64(chunk->first);
    if (chunk->first > 0)
        return launch(chunk, link, items);
    return launch_guarded(chunk, link, items, out, out_offset + items * link->step->out_item);
}

/* Runs `link` into the input of `next`, behind that one's history. The history goes by way of
 * `carry` because its old and new places overlap when a chunk is shorter than it is. */
static ferry_status feed_link(const ferry_chunk *chunk, struct link *link, size_t items,
                              ferry_buffer in, const struct link *next)
{
    size_t item = next->step->in_item, history = next->step->history * item;
    /* What the kernel leaves unwritten must not be an earlier chunk's. */
    ferry_status status = ferry_fill(chunk->queue, next->in, history, items * item, "", 1, NULL);
    if (status == FERRY_OK)
        status = run_link(chunk, link, items, in, next->in, history);
    if (status != FERRY_OK || history == 0)
        return status;

    status = ferry_copy(chunk->queue, next->in, 0, next->carry, 0, history, NULL);
    if (status != FERRY_OK)
        return status;
    return ferry_copy(chunk->queue, next->carry, 0, next->in, items * item, history, NULL);
}

static ferry_status run_chain(const struct chain *chain, const ferry_chunk *chunk, size_t items)
{
    struct link *link = chain_links(chain, chunk->device);
    const struct link *last = link + chain->job->step_count - 1;
    ferry_buffer in = chunk->in;
    for (; link < last; link++) {
        ferry_status status = feed_link(chunk, link, items, in, link + 1);
        if (status != FERRY_OK)
            return status;
        in = link[1].in;
    }
    return run_link(chunk, link, items, in, chunk->out, 0);
}

static ferry_status run_chunk(ferry_chunk *chunk, void *user)
{
    const struct stage *stage = user;
    return run_chain(stage->chain, chunk, chunk->items);
}

static ferry_status run_tail(ferry_chunk *chunk, size_t tail_bytes, void *user)
{
    struct stage *stage = user;
    const struct job *job = stage->chain->job;
    stage->tail_bytes = tail_bytes;
    if (tail_bytes == 0 || job->tail != TAIL_PAD)
        return FERRY_OK;

    size_t item = job->steps[0].in_item, end = job->steps[0].history * item + tail_bytes;
    chunk->out_bytes = job->steps[job->step_count - 1].out_item;
    ferry_status status =
        ferry_write(chunk->queue, chunk->in, end, stage->padding, item - tail_bytes, NULL);
    return status == FERRY_OK ? run_chain(stage->chain, chunk, 1) : status;
}

/* To the library 0 means no bound; on the command line it means no waiting. */
static double latency_bound(const struct job *job, bool live)
{
    if (isnan(job->max_latency))
        return live ? default_latency : 0;
    return isinf(job->max_latency) ? 0 : MAX(job->max_latency, least_latency);
}

static ferry_status create_pipeline(struct stage *stage, bool live, size_t *chunk_items)
{
    const struct job *job = stage->chain->job;
    ferry_pipeline_options options = {.struct_size = sizeof options,
                                      .stage = run_chunk,
                                      .flush = run_tail,
                                      .user = stage,
                                      .item_bytes = job->steps[0].in_item,
                                      .history = job->steps[0].history,
                                      .out_item_bytes = job->steps[job->step_count - 1].out_item,
                                      .out_extra_bytes = GUARD_BYTES,
                                      .chunk_items = *chunk_items,
                                      .depth = job->depth,
                                      .max_latency = latency_bound(job, live)};
    ferry_pipeline_info info = {.struct_size = sizeof info};
    ferry_status status = ferry_pipeline_create(stage->chain->devices, stage->chain->device_count,
                                                &options, &stage->pipeline);
    if (status == FERRY_OK)
        status = ferry_pipeline_describe(stage->pipeline, &info);
    *chunk_items = info.chunk_items;
    return status;
}

/* How many times larger the items get inside the chain than they are at either end. */
static size_t bulge(const struct job *job)
{
    size_t at_ends = MAX(job->steps[0].in_item, job->steps[job->step_count - 1].out_item);
    size_t widest = at_ends;
    for (size_t i = 0; i < job->step_count; i++)
        widest = MAX(widest, job->steps[i].out_item);
    return widest / at_ends;
}

int stage_create(struct stage *stage, struct chain *chain, bool live)
{
    const struct job *job = chain->job;
    *stage = (struct stage){.chain = chain};
    size_t chunk_items = job->chunk;
    ferry_status status = create_pipeline(stage, live, &chunk_items);

    /* The library chooses a chunk from the items at the ends, which are all that it sees. */
    if (status == FERRY_OK && job->chunk == 0 && bulge(job) > 1) {
        chunk_items = MAX(chunk_items / bulge(job), 1);
        status = ferry_pipeline_destroy(stage->pipeline);
        if (status == FERRY_OK)
            status = create_pipeline(stage, live, &chunk_items);
    }
    if (status != FERRY_OK)
        return command_report(status);

    if (job->tail == TAIL_PAD)
        stage->padding = command_need(calloc(1, job->steps[0].in_item));
    return chain_connect(chain, chunk_items);
}

int stage_report(const struct stage *stage, ferry_status status)
{
    const struct job *job = stage->chain->job;
    bool passed_a_chunk = false;
    for (size_t i = 0; i < job->device_count * job->step_count; i++) {
        const struct link *link = &stage->chain->links[i];
        if (link->verdict == GUARD_INTACT && link->step == &job->steps[job->step_count - 1])
            passed_a_chunk = true;
        if (link->verdict == GUARD_OVERRUN)
            return command_fail(
                COMMAND_USAGE,
                "%s wrote past the end of its output, whose items were taken to be "
                "of size %zu; give the sizes in bytes with --in-item and --out-item",
                link->step->label, link->step->out_item);
    }
    if (status == FERRY_DEVICE_LOST && !passed_a_chunk)
        return command_fail(COMMAND_DEVICE_LOST,
                            "%s\nThis was in the first chunk; check that --in-item, --out-item and "
                            "--history are what the kernel expects.",
                            ferry_error());
    if (status == FERRY_OK && stage->tail_bytes > 0 && job->tail == TAIL_ERROR)
        return command_fail(COMMAND_IO,
                            "the input ends inside an item, with %zu of its %zu bytes; check "
                            "--in-item and --skip, or use --tail drop or --tail pad",
                            stage->tail_bytes, job->steps[0].in_item);
    return command_report(status);
}

void stage_free(struct stage *stage)
{
    free(stage->padding);
}
