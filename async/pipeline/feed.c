/* The first part of a chunk's path: a feed task reads from the source into a slot, after the
 * history, and hands the slot to stage_chunk() in stage.c. Start at feed_next(), at the bottom. The
 * tasks run on the thread pool, without the engine lock. */
#include "async/core/submission.h"
#include "async/os/vector_copy.h"
#include "async/pipeline/pipeline.h"
#include "pool/base/error.h"

/* The kernel for a chunk this small may well end sooner than a thread can be woken. */
#define SMALL_CHUNK (64 * KIB)

/* Whether max_latency requires the chunk to go to the stage now, although it is not full. The
 * deadline is set when the first whole item has arrived. */
static bool is_due(ferry_pipeline *pipeline)
{
    struct feed *feed = &pipeline->feed;
    double latency = pipeline->options.max_latency;
    if (latency == 0 || isinf(latency) || feed->filled < pipeline->options.item_bytes ||
        !endpoint_io_is_live(&pipeline->source))
        return false;
    uint64_t now = clock_now();
    if (feed->deadline == NEVER)
        feed->deadline = clock_after(now, latency);
    return now >= feed->deadline || pipeline->source.endpoint.kind == ENDPOINT_CALLBACK;
}

/* Reads into `items` until the chunk is full or due, or the source has ended. If `items` is NULL,
 * it only counts the bytes. Returns FERRY_PENDING if the task must park. An error of the source is
 * stored in `source_failure`, for feed_end_task() to report. */
static ferry_status read_source(ferry_pipeline *pipeline, char *items)
{
    struct feed *feed = &pipeline->feed;
    size_t full = throttle_limit(&pipeline->sink.throttle, pipeline->options.chunk_items) *
                  pipeline->options.item_bytes;
    while (feed->filled < full && !feed->source_ended && !is_due(pipeline)) {
        if (pipeline->source.queue->failed)
            return FERRY_CANCELLED;
        size_t transferred;
        ferry_status status =
            endpoint_io_transfer(&pipeline->source, items ? items + feed->filled : NULL,
                                 full - feed->filled, &transferred);
        feed->filled += transferred;
        if (status == FERRY_PENDING) {
            if ((status = endpoint_io_wait(&pipeline->source, feed->deadline)) == FERRY_PENDING)
                return status;
        } else {
            feed->source_ended = transferred == 0;
        }
        if (status != FERRY_OK) {
            feed->source_ended = true;
            engine_lock();
            feed->source_failure = failure_new(status, ferry_error());
            engine_unlock();
        }
    }
    return FERRY_OK;
}

/* If the source is idle, spins briefly until a small chunk's kernel has ended, so that this thread
 * can drain the chunk itself. If the thread slept on the source at once, the kernel's end would
 * have to wake the event loop, and the event loop another thread. */
static void spin_for_small_chunk(const ferry_pipeline *pipeline, const struct slot *slot,
                                 size_t bytes)
{
    if (bytes > SMALL_CHUNK || slot->downloads || !endpoint_io_is_idle(&pipeline->source))
        return;
    struct spin spin = {0};
    engine_lock();
    while (!signal_ended(slot->computed) && thread_pool_spin_waiter(&spin, &slot->queue->failed))
        engine_catch_up();
    spin_end(&spin);
    engine_unlock();
}

static void copy_carry_to_slot(const ferry_pipeline *pipeline, struct slot *slot)
{
    vector_copy(slot->host_in, pipeline->carry, pipeline->history_bytes + pipeline->feed.filled,
                false);
}

/* Fills one slot, hands it to stage_chunk(), and enqueues the next feed task. It parks while the
 * source is not ready, and is then called again from the top. */
static ferry_status feed_task(void *user)
{
    ferry_pipeline *pipeline = user;
    struct feed *feed = &pipeline->feed;
    struct slot *slot = &pipeline->slots[feed->slot];
    if (pipeline->source_time.since == 0) { /* the first call, not a resumption */
        stopwatch_start(&pipeline->source_time);
        copy_carry_to_slot(pipeline, slot);
        feed->deadline = NEVER;
    }
    char *new_items = slot->host_in + pipeline->history_bytes;
    bool direct = pipeline->source.strategy == STRATEGY_DIRECT;
    ferry_status status = read_source(pipeline, direct ? NULL : new_items);
    if (status != FERRY_PENDING)
        stopwatch_stop(&pipeline->source_time);
    if (status != FERRY_OK)
        return status;

    size_t items = feed->filled / pipeline->options.item_bytes;
    size_t whole = items * pipeline->options.item_bytes;
    if (direct) { /* the device reads the source, so copy only what `carry` needs */
        size_t kept = min_size(feed->filled, pipeline->history_bytes + feed->filled - whole);
        vector_copy(new_items + feed->filled - kept,
                    pipeline->source.endpoint.memory + pipeline->source.position - kept, kept,
                    false);
    }
    /* Saves the next chunk's history, and any partial item, before a kernel can overwrite them. */
    feed->filled -= whole;
    vector_copy(pipeline->carry, slot->host_in + whole, pipeline->history_bytes + feed->filled,
                false);
    if (items > 0 && (status = stage_chunk(pipeline, slot, items)) == FERRY_OK)
        spin_for_small_chunk(pipeline, slot, whole);
    return status == FERRY_OK ? feed_next(pipeline) : status;
}

/* The last feed task of a run. It reports the source's failure, or calls the flush function if
 * there is one. Then run_end() lets run_task() in run.c finish the run. */
static ferry_status feed_end_task(void *user)
{
    ferry_pipeline *pipeline = user;
    struct feed *feed = &pipeline->feed;
    if (feed->source_failure)
        return fail(feed->source_failure->status, "%s", feed->source_failure->message);

    ferry_status status = FERRY_OK;
    if (pipeline->options.flush) {
        copy_carry_to_slot(pipeline, &pipeline->slots[feed->slot]);
        status = stage_chunk(pipeline, &pipeline->slots[feed->slot], 0);
    } else if (feed->filled > 0) {
        status = fail(FERRY_IO,
                      "the input ends inside an item: %zu of its %zu bytes follow %zu "
                      "whole items",
                      feed->filled, pipeline->options.item_bytes, (size_t)feed->items);
    }
    if (status == FERRY_OK) {
        engine_lock();
        run_end(pipeline);
        engine_unlock();
    }
    return status;
}

ferry_status feed_next(ferry_pipeline *pipeline)
{
    const struct feed *feed = &pipeline->feed;
    return queue_task(pipeline->source.queue, pipeline->slots[feed->slot].drained,
                      feed->source_ended ? feed_end_task : feed_task, pipeline,
                      endpoint_io_job_kind(&pipeline->source, pipeline->chunk_bytes), NULL);
}
