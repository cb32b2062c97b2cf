/* The last part of a chunk's path: a drain task writes the slot to the sink, on the thread pool.
 * Start at drain_after(), at the bottom. When the task ends, the slot's `drained` signal fires, and
 * a feed task (feed.c) may fill the slot again. */
#include "async/core/submission.h"
#include "async/pipeline/pipeline.h"
#include "pool/base/error.h"

/* A sink that takes chunks of this length within max_latency also empties a large pipe quickly. */
#define FAST_CHUNK (256 * KIB)

/* Returns how many bytes the sink may hold before it would overwrite input that is still needed. */
static uint64_t room_in_place(const ferry_pipeline *pipeline, const struct slot *slot)
{
    const struct endpoint *from = &pipeline->source.endpoint, *to = &pipeline->sink.endpoint;
    if (!to->is_in_place)
        return slot->input_end;
    return slot->is_flush ? UINT64_MAX : slot->input_end + (from->offset - to->offset);
}

static ferry_status check_output(const ferry_pipeline *pipeline, const struct slot *slot)
{
    size_t bytes = slot->chunk.out_bytes;
    if (bytes > pipeline->out_capacity)
        return fail(FERRY_OUT_OF_RANGE,
                    "a chunk's out_bytes is %zu, but `out` holds %zu; raise out_extra_bytes", bytes,
                    pipeline->out_capacity);
    uint64_t output_end = pipeline->sink.position + (bytes - slot->written);
    if (sink_overwrites_source(pipeline) && output_end > room_in_place(pipeline, slot))
        return fail(FERRY_OUT_OF_RANGE,
                    "%zu bytes of output would pass the %zu of input that they overwrite; give "
                    "the sink memory or a file of its own",
                    (size_t)output_end, (size_t)slot->input_end);
    return FERRY_OK;
}

static ferry_status write_sink(ferry_pipeline *pipeline, struct slot *slot)
{
    ferry_status status = check_output(pipeline, slot);
    if (status == FERRY_OK)
        status = slot_download_rest(pipeline, slot);
    while (status == FERRY_OK && slot->written < slot->chunk.out_bytes) {
        /* After a failure, still finish a chunk that overwrites its own input: a run could not be
         * resumed from half of one. */
        if (pipeline->sink.queue->failed && !sink_overwrites_source(pipeline))
            return FERRY_CANCELLED;
        size_t transferred;
        status = endpoint_io_transfer(
            &pipeline->sink,
            slot->sink_strategy == STRATEGY_STAGED ? slot->host_out + slot->written : NULL,
            slot->chunk.out_bytes - slot->written, &transferred);
        slot->written += transferred;
        if (status == FERRY_PENDING)
            status = endpoint_io_wait(&pipeline->sink, NEVER);
    }
    return status;
}

ferry_status drain_chunk(ferry_pipeline *pipeline, struct slot *slot)
{
    ferry_status status = write_sink(pipeline, slot);
    if (status == FERRY_OK)
        slot->queue->device->bytes_to_host += slot->downloads ? 0 : slot->written;
    if (status == FERRY_OK && !slot->is_flush) {
        pipeline->chunks++;
        /* Relaxed is enough: shared.c reads these under the engine lock, and for the user the two
         * need to agree only once the run's signal has fired. */
        atomic_store_explicit(&pipeline->items_done, slot->chunk.first + slot->chunk.items,
                              memory_order_relaxed);
        atomic_store_explicit(&pipeline->bytes_done, pipeline->sink.position, memory_order_relaxed);
    }
    return status;
}

static size_t larger_item(const ferry_pipeline *pipeline)
{
    return max_size(pipeline->options.item_bytes, pipeline->options.out_item_bytes);
}

/* Data that waits in a pipe adds to the delay, so the pipes keep their size while the sink is
 * slow. */
static void enlarge_pipes_if_fast(ferry_pipeline *pipeline)
{
    if (throttle_limit(&pipeline->sink.throttle, SIZE_MAX) < FAST_CHUNK / larger_item(pipeline))
        return;
    endpoint_io_enlarge(&pipeline->source, pipeline->chunk_bytes);
    endpoint_io_enlarge(&pipeline->sink, pipeline->out_capacity);
}

void drain_begin(ferry_pipeline *pipeline)
{
    /* A source callback is not throttled: it chooses how much it gives, and may need room for a
     * whole message. */
    double latency = pipeline->options.max_latency;
    pipeline->sink.throttle.items = 0;
    if (latency > 0 && endpoint_io_is_byte_stream(&pipeline->source) &&
        endpoint_io_is_live(&pipeline->sink))
        throttle_start(&pipeline->sink.throttle, latency, larger_item(pipeline),
                       pipeline->slot_count);
    enlarge_pipes_if_fast(pipeline);
}

/* Writes one chunk, and tells the throttle how long that took. It parks while the sink is not
 * ready, and is then called again from the top. */
static ferry_status drain_task(void *user)
{
    struct slot *slot = user;
    ferry_pipeline *pipeline = slot->pipeline;
    stopwatch_start(&pipeline->sink_time);
    ferry_status status = drain_chunk(pipeline, slot);
    if (status == FERRY_PENDING)
        return status;

    uint64_t before = pipeline->sink_time.total;
    stopwatch_stop(&pipeline->sink_time);
    if (status == FERRY_OK && slot->written > 0) {
        throttle_update(&pipeline->sink.throttle, slot->chunk.items,
                        (double)(pipeline->sink_time.total - before) / SECOND);
        enlarge_pipes_if_fast(pipeline);
    }
    return status;
}

ferry_status drain_after(ferry_pipeline *pipeline, struct slot *slot, ferry_signal ready)
{
    return queue_task(pipeline->sink.queue, ready, drain_task, slot,
                      endpoint_io_job_kind(&pipeline->sink, pipeline->out_capacity),
                      &slot->drained);
}
