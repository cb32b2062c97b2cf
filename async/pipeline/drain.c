/* The last part of a chunk's way: from its slot to the sink, on the crew. */
#include "async/piece.h"
#include "async/pipeline/pipeline.h"
#include "pool/error.h"

static ferry_status check_output(const ferry_pipeline *pipeline, const struct slot *slot)
{
    size_t bytes = slot->chunk.out_bytes;
    if (bytes > pipeline->out_capacity)
        return fail(FERRY_OUT_OF_RANGE,
                    "a chunk's out_bytes is %zu, but `out` holds %zu; raise out_extra_bytes", bytes,
                    pipeline->out_capacity);
    uint64_t output_end = pipeline->sink.position + (bytes - slot->written);
    if (sink_follows_source(pipeline) && output_end > slot->input_end)
        return fail(FERRY_OUT_OF_RANGE,
                    "%zu bytes of output would pass the %zu of input that they overwrite; give "
                    "the sink memory of its own",
                    (size_t)output_end, (size_t)slot->input_end);
    return FERRY_OK;
}

static ferry_status write_out(ferry_pipeline *pipeline, struct slot *slot)
{
    ferry_status status = check_output(pipeline, slot);
    if (status == FERRY_OK)
        status = ship_rest(pipeline, slot);
    while (status == FERRY_OK && slot->written < slot->chunk.out_bytes) {
        /* Half a chunk written over its own input could not be resumed. */
        if (pipeline->sink.queue->failed && !sink_follows_source(pipeline))
            return FERRY_CANCELLED;
        size_t moved;
        status =
            port_transfer(&pipeline->sink,
                          slot->way_out == STRATEGY_STAGED ? slot->host_out + slot->written : NULL,
                          slot->chunk.out_bytes - slot->written, &moved);
        slot->written += moved;
        if (status == FERRY_PENDING)
            status = port_wait(&pipeline->sink, NEVER);
    }
    return status;
}

ferry_status drain_chunk(ferry_pipeline *pipeline, struct slot *slot)
{
    ferry_status status = write_out(pipeline, slot);
    if (status == FERRY_OK)
        slot->queue->device->bytes_to_host += slot->downloads ? 0 : slot->written;
    if (status == FERRY_OK && !slot->is_flush) {
        pipeline->chunks++;
        /* Relaxed: a slot reads them under the lock, and for the user they need agree only once the
         * run's signal has fired. */
        atomic_store_explicit(&pipeline->items_done, slot->chunk.first + slot->chunk.items,
                              memory_order_relaxed);
        atomic_store_explicit(&pipeline->bytes_done, pipeline->sink.position, memory_order_relaxed);
    }
    return status;
}

static ferry_status drain(void *user)
{
    struct slot *slot = user;
    stopwatch_start(&slot->pipeline->writing);
    ferry_status status = drain_chunk(slot->pipeline, slot);
    if (status != FERRY_PENDING)
        stopwatch_stop(&slot->pipeline->writing);
    return status;
}

ferry_status drain_after(ferry_pipeline *pipeline, struct slot *slot, ferry_signal ready)
{
    return queue_step(pipeline->sink.queue, ready, drain, slot,
                      port_job_kind(&pipeline->sink, pipeline->out_capacity), &slot->drained);
}
