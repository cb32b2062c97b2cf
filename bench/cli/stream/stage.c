/* The pipeline's stage: runs each kernel of the chain on a chunk, and keeps the data between the
 * kernels on the device. */
#include "bench/cli/stream/stage.h"

#include "bench/common/command.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static const double default_latency = 20e-3, least_latency = 1e-9;

/* Arbitrary bytes, unlike any that a kernel is likely to write. */
static const unsigned char redzone_pattern[REDZONE_BYTES] = {
    0xa7, 0x3d, 0xc9, 0x5b, 0xe3, 0x19, 0x8d, 0x67, 0xb5, 0x2f, 0xd1, 0x4b, 0x97, 0x71, 0xed, 0x13};

static ferry_status check_redzone(void *user)
{
    struct link *link = user;
    bool intact = memcmp(link->redzone, redzone_pattern, REDZONE_BYTES) == 0;
    link->verdict = intact ? REDZONE_INTACT : REDZONE_OVERRUN;
    return intact ? FERRY_OK : FERRY_OUT_OF_RANGE;
}

static ferry_status launch(const ferry_chunk *chunk, const struct link *link, size_t items)
{
    return ferry_launch(chunk->queue, link->kernel, items, link->args, link->arg_count, NULL);
}

/* Launches with a redzone at offset `end` of the output, and fails the run before any output if the
 * kernel overwrites it. It is used for the first chunk, because a forgotten --in-item or --out-item
 * would otherwise give garbage and no error. */
static ferry_status launch_with_redzone(const ferry_chunk *chunk, struct link *link, size_t items,
                                        ferry_buffer out, size_t end)
{
    ferry_status status = ferry_write(chunk->queue, out, end, redzone_pattern, REDZONE_BYTES, NULL);
    if (status == FERRY_OK)
        status = launch(chunk, link, items);
    if (status == FERRY_OK)
        status = ferry_read(chunk->queue, link->redzone, out, end, REDZONE_BYTES, NULL);
    return status == FERRY_OK ? ferry_call(chunk->queue, check_redzone, link, NULL) : status;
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
    return launch_with_redzone(chunk, link, items, out, out_offset + items * link->spec->out_item);
}

/* Runs `link`, with its output going into the input buffer of `next`, after the history. The
 * history is copied through `carry`, because its old and new ranges overlap when the chunk is
 * shorter than the history. */
static ferry_status feed_link(const ferry_chunk *chunk, struct link *link, size_t items,
                              ferry_buffer in, const struct link *next)
{
    size_t item = next->spec->in_item, history = next->spec->history * item;
    /* Bytes that the kernel leaves unwritten must be zeros, not data of an earlier chunk. */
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
    const struct link *last = link + chain->config->kernel_count - 1;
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
    const struct config *config = stage->chain->config;
    stage->tail_bytes = tail_bytes;
    if (tail_bytes == 0 || config->tail != TAIL_PAD)
        return FERRY_OK;

    size_t item = config->specs[0].in_item, end = config->specs[0].history * item + tail_bytes;
    chunk->out_bytes = config->specs[config->kernel_count - 1].out_item;
    ferry_status status =
        ferry_write(chunk->queue, chunk->in, end, stage->padding, item - tail_bytes, NULL);
    return status == FERRY_OK ? run_chain(stage->chain, chunk, 1) : status;
}

/* Converts --max-latency. For the library 0 means no bound; on the command line it means no
 * waiting. */
static double latency_bound(const struct config *config, bool live)
{
    if (isnan(config->max_latency))
        return live ? default_latency : 0;
    return isinf(config->max_latency) ? 0 : MAX(config->max_latency, least_latency);
}

static ferry_status create_pipeline(struct stage *stage, bool live, size_t *chunk_items)
{
    const struct config *config = stage->chain->config;
    ferry_pipeline_options options = {.struct_size = sizeof options,
                                      .stage = run_chunk,
                                      .flush = run_tail,
                                      .user = stage,
                                      .item_bytes = config->specs[0].in_item,
                                      .history = config->specs[0].history,
                                      .out_item_bytes =
                                          config->specs[config->kernel_count - 1].out_item,
                                      .out_extra_bytes = REDZONE_BYTES,
                                      .chunk_items = *chunk_items,
                                      .depth = config->depth,
                                      .max_latency = latency_bound(config, live)};
    ferry_pipeline_info info = {.struct_size = sizeof info};
    ferry_status status = ferry_pipeline_create(stage->chain->devices, stage->chain->device_count,
                                                &options, &stage->pipeline);
    if (status == FERRY_OK)
        status = ferry_pipeline_describe(stage->pipeline, &info);
    *chunk_items = info.chunk_items;
    return status;
}

/* Returns how many times larger the largest item inside the chain is than the input and output
 * items. */
static size_t item_growth(const struct config *config)
{
    size_t at_endpoints =
        MAX(config->specs[0].in_item, config->specs[config->kernel_count - 1].out_item);
    size_t widest = at_endpoints;
    for (size_t i = 0; i < config->kernel_count; i++)
        widest = MAX(widest, config->specs[i].out_item);
    return widest / at_endpoints;
}

int stage_create(struct stage *stage, struct chain *chain, bool live)
{
    const struct config *config = chain->config;
    *stage = (struct stage){.chain = chain};
    size_t chunk_items = config->chunk;
    ferry_status status = create_pipeline(stage, live, &chunk_items);

    /* The library chooses the chunk size from the input and output items alone. Shrink the chunk if
     * the items inside the chain are larger. */
    if (status == FERRY_OK && config->chunk == 0 && item_growth(config) > 1) {
        chunk_items = MAX(chunk_items / item_growth(config), 1);
        status = ferry_pipeline_destroy(stage->pipeline);
        if (status == FERRY_OK)
            status = create_pipeline(stage, live, &chunk_items);
    }
    if (status != FERRY_OK)
        return command_report(status);

    if (config->tail == TAIL_PAD)
        stage->padding = command_need(calloc(1, config->specs[0].in_item));
    return chain_connect(chain, chunk_items);
}

int stage_report(const struct stage *stage, ferry_status status)
{
    const struct config *config = stage->chain->config;
    bool passed_a_chunk = false;
    for (size_t i = 0; i < config->device_count * config->kernel_count; i++) {
        const struct link *link = &stage->chain->links[i];
        if (link->verdict == REDZONE_INTACT &&
            link->spec == &config->specs[config->kernel_count - 1])
            passed_a_chunk = true;
        if (link->verdict == REDZONE_OVERRUN)
            return command_fail(
                COMMAND_USAGE,
                "%s wrote past the end of its output, whose items were taken to be "
                "of size %zu; give the sizes in bytes with --in-item and --out-item",
                link->spec->label, link->spec->out_item);
    }
    if (status == FERRY_DEVICE_LOST && !passed_a_chunk)
        return command_fail(COMMAND_DEVICE_LOST,
                            "%s\nThis was in the first chunk; check that --in-item, --out-item and "
                            "--history are what the kernel expects.",
                            ferry_error());
    if (status == FERRY_OK && stage->tail_bytes > 0 && config->tail == TAIL_ERROR)
        return command_fail(COMMAND_IO,
                            "the input ends inside an item, with %zu of its %zu bytes; check "
                            "--in-item and --skip, or use --tail drop or --tail pad",
                            stage->tail_bytes, config->specs[0].in_item);
    return command_report(status);
}

void stage_free(struct stage *stage)
{
    free(stage->padding);
}
