/* The middle of a chunk's path: to the device, through the user's stage, and back. A feed task (or
 * a slot's task in shared.c) calls stage_chunk(), without the engine lock. That enqueues the work
 * and does not wait for it. Its last act is drain_after(), and the path continues in drain.c. */
#include "async/pipeline/pipeline.h"
#include "pool/base/error.h"

#include <string.h>

/* Fills in the slot's ferry_chunk, and advances the feed to the next slot. Returns the number of
 * input bytes that follow the history. */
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
    slot->sink_strategy = pipeline->sink.strategy;
    feed->items += items;
    feed->slot = (feed->slot + 1) % pipeline->slot_count;
    return bytes;
}

/* Returns the part of a buffer, from `start` on, that earlier chunks may have used or that this one
 * may use. The rest still holds zeros, so a short chunk of a live source does not pay for zeroing a
 * whole one. */
static struct stale stale_part(const struct buffer *buffer, size_t start, size_t used_before,
                               size_t used_now)
{
    size_t end = min_size(max_size(used_before, used_now), buffer->bytes);
    return (struct stale){mem_ref_after(buffer->start, start), end > start ? end - start : 0};
}

/* Finds the ranges to zero. The stage must see zeros in all of `in` and `out` that the source has
 * not filled. A whole chunk that is processed in place has no such bytes. */
static void find_stale(ferry_pipeline *pipeline, struct slot *slot, size_t bytes,
                       size_t last_out_bytes, struct stale stale[STALE_RANGES])
{
    const ferry_pipeline_options *options = &pipeline->options;
    bool in_place = slot->in == slot->out;
    size_t given =
        pipeline->history_bytes + (pipeline->source.endpoint.kind == ENDPOINT_NOTHING ? 0 : bytes);
    size_t in_before = slot->in_used, out_before = max_size(slot->out_used, last_out_bytes);
    /* The source may have left a part of the next item after the last whole one. */
    slot->in_used = pipeline->history_bytes + bytes + options->item_bytes;
    slot->out_used = slot->is_flush ? SIZE_MAX : slot->chunk.out_bytes + options->out_extra_bytes;
    if (in_place) {
        stale[STALE_IN] = stale_part(slot->in, given, max_size(in_before, out_before),
                                     max_size(slot->in_used, slot->out_used));
        stale[STALE_OUT] = (struct stale){slot->out->start, 0};
    } else {
        stale[STALE_IN] = stale_part(slot->in, given, in_before, slot->in_used);
        stale[STALE_OUT] = stale_part(slot->out, 0, out_before, slot->out_used);
    }
}

/* For a source of nothing. The feed task has copied the next chunk's history from the slot, which
 * such a source does not fill. This replaces those bytes with zeros. */
static void carry_zeros(ferry_pipeline *pipeline, size_t bytes)
{
    size_t carried = min_size(bytes, pipeline->history_bytes);
    memset(pipeline->carry + pipeline->history_bytes - carried, 0, carried);
}

static ferry_status call_stage(ferry_pipeline *pipeline, struct slot *slot)
{
    const ferry_pipeline_options *options = &pipeline->options;
    stopwatch_start(&pipeline->stage_time);
    error_before_callback();
    ferry_status status = slot->is_flush
                              ? options->flush(&slot->chunk, pipeline->feed.filled, options->user)
                              : options->stage(&slot->chunk, options->user);
    stopwatch_stop(&pipeline->stage_time);
    return error_after_callback(status, slot->is_flush ? "the flush" : "the stage");
}

ferry_status stage_chunk(ferry_pipeline *pipeline, struct slot *slot, size_t items)
{
    size_t last_out_bytes = slot->chunk.out_bytes;
    size_t bytes = describe_chunk(pipeline, slot, items), default_bytes = slot->chunk.out_bytes;
    struct stale stale[STALE_RANGES];
    find_stale(pipeline, slot, bytes, last_out_bytes, stale);
    if (pipeline->source.endpoint.kind == ENDPOINT_NOTHING)
        carry_zeros(pipeline, bytes);
    ferry_signal ready;
    ferry_status status = slot_upload(pipeline, slot, bytes, stale);
    if (status == FERRY_OK)
        status = call_stage(pipeline, slot);
    if (status == FERRY_OK)
        status = ferry_mark(slot->queue, &slot->computed);
    /* Under STRATEGY_SHARED, the caller waits for `computed` and copies the output itself. */
    if (status != FERRY_OK || slot->sink_strategy == STRATEGY_SHARED)
        return status;
    status = slot_download(pipeline, slot, default_bytes, &ready);
    return status == FERRY_OK ? drain_after(pipeline, slot, ready) : status;
}
