/* The middle of a chunk's way: to the device, through the user's stage, and back. All of that is
 * only enqueued here, by a feed step or a slot's own, and without the lock. */
#include "async/pipeline/pipeline.h"
#include "pool/error.h"

/* Returns the bytes that follow the history. */
static size_t describe_chunk(ferry_pipeline *pipeline, struct slot *slot, size_t items)
{
    const ferry_pipeline_options *options = &pipeline->options;
    struct feed *feed = &pipeline->feed;
    size_t out_item = options->out_item_bytes > 0 ? options->out_item_bytes : options->item_bytes;
    size_t bytes = items > 0 ? items * options->item_bytes : feed->filled;
    slot->chunk = (ferry_chunk){
        .struct_size = sizeof slot->chunk,
        .queue = slot->queue,
        .device = slot->device,
        .in = {slot->in->last_id},
        .out = {slot->out->last_id},
        .first = feed->items,
        .items = items,
        .out_bytes = items * out_item,
    };
    slot->input_end = feed->items * options->item_bytes + bytes;
    slot->is_flush = items == 0;
    slot->written = 0;
    slot->way_out = pipeline->sink.strategy;
    feed->items += items;
    feed->slot = (feed->slot + 1) % pipeline->slot_count;
    return bytes;
}

static ferry_status call_stage(ferry_pipeline *pipeline, struct slot *slot)
{
    const ferry_pipeline_options *options = &pipeline->options;
    stopwatch_start(&pipeline->staging);
    error_before_callback();
    ferry_status status = slot->is_flush
                              ? options->flush(&slot->chunk, pipeline->feed.filled, options->user)
                              : options->stage(&slot->chunk, options->user);
    stopwatch_stop(&pipeline->staging);
    return error_after_callback(status, slot->is_flush ? "the flush" : "the stage");
}

ferry_status stage_chunk(ferry_pipeline *pipeline, struct slot *slot, size_t items)
{
    size_t bytes = describe_chunk(pipeline, slot, items), usual_bytes = slot->chunk.out_bytes;
    ferry_signal ready;
    ferry_status status = ship_up(pipeline, slot, bytes);
    if (status == FERRY_OK)
        status = call_stage(pipeline, slot);
    if (status == FERRY_OK)
        status = ferry_mark(slot->queue, &slot->computed);
    if (status != FERRY_OK || slot->way_out == STRATEGY_SHARED)
        return status;
    status = ship_down(pipeline, slot, usual_bytes, &ready);
    return status == FERRY_OK ? drain_after(pipeline, slot, ready) : status;
}
