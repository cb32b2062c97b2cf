/* The first part of a chunk's way: from the source into a slot, after the history. These steps run
 * on the crew's threads, without the lock. */
#include "async/core/submission.h"
#include "async/os/vector_copy.h"
#include "async/pipeline/pipeline.h"
#include "pool/base/error.h"

/* Its kernel may well end sooner than a thread can be woken. */
#define SMALL_CHUNK (64 * KIB)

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

/* Reads until the chunk is full or due, or the source has ended. With no `items` it only counts. */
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

/* Were this thread to sleep on an idle source at once, the kernel's end would have to wake the
 * loop, and the loop another thread. By watching for a moment it drains a small chunk itself. */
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

static ferry_status feed_task(void *user)
{
    ferry_pipeline *pipeline = user;
    struct feed *feed = &pipeline->feed;
    struct slot *slot = &pipeline->slots[feed->slot];
    if (pipeline->source_time.since == 0) {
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
    if (direct) { /* only what is carried over is copied */
        size_t kept = min_size(feed->filled, pipeline->history_bytes + feed->filled - whole);
        vector_copy(new_items + feed->filled - kept,
                    pipeline->source.endpoint.memory + pipeline->source.position - kept, kept,
                    false);
    }
    feed->filled -= whole;
    vector_copy(pipeline->carry, slot->host_in + whole, pipeline->history_bytes + feed->filled,
                false);
    if (items > 0 && (status = stage_chunk(pipeline, slot, items)) == FERRY_OK)
        spin_for_small_chunk(pipeline, slot, whole);
    return status == FERRY_OK ? feed_next(pipeline) : status;
}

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
