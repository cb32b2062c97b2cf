/* A pipeline is a ring of slots and a few queues. It has no scheduler of its own.
 *
 *     feed queue       fills slot n from the source, and calls the stage for it
 *     a device's queue runs what the stage enqueued
 *     drain queue      writes slot n to the sink, once that work has ended
 *     runs queue       holds one step for the whole run, whose end is the run's signal
 *
 * Each feed step enqueues the next, to start once that slot has been drained. Under STRATEGY_SHARED
 * the slots' own steps take the place of the feed and drain steps: see shared.c.
 */
#ifndef ASYNC_PIPELINE_PIPELINE_H
#define ASYNC_PIPELINE_PIPELINE_H

#include "async/core/device.h"
#include "async/pipeline/endpoint_io.h"
#include "async/pipeline/stopwatch.h"
#include "async/pipeline/width.h"

/* Under STRATEGY_SHARED. */
enum slot_state {
    SLOT_UNUSED,
    SLOT_BUSY,
    SLOT_AWAITS_STAGE, /* it waits for its turn to call the stage */
    SLOT_AWAITS_SINK   /* it waits for its turn to claim a place in the sink */
};

struct slot {
    ferry_pipeline *pipeline;
    size_t device;
    ferry_queue *queue; /* that device's */
    struct buffer *in, *out;
    char *host_in, *host_out; /* where the ports find them: the buffers themselves, or twins */
    ferry_signal uploaded, computed, drained;

    /* From these offsets on, `in` and `out` are still zeros. See stage.c. */
    size_t in_used, out_used;

    /* NULL where the host can touch the device's memory. See ship.c. */
    ferry_queue *uploads, *downloads;
    struct buffer *staging_buffer;

    /* Of the chunk that it holds. */
    ferry_chunk chunk;
    uint64_t input_end; /* in bytes of the stream */
    bool is_flush;
    size_t written;
    size_t downloaded;           /* bytes that its download brings */
    enum strategy sink_strategy; /* the sink's when it was staged */

    /* For STRATEGY_SHARED, and under the lock. `copies` is NULL if the pipeline cannot use that. */
    ferry_queue *copy_queue;
    enum slot_state state;
    struct event woken;
    int core;             /* that its thread was last seen on, or -1 */
    bool is_filled;       /* with a chunk that is yet to be staged */
    uint64_t input_start; /* of that chunk */
};

/* Bytes of a slot that hold an earlier chunk's, and must be zeroed before the stage's work. */
struct stale {
    struct mem_ref start;
    size_t bytes;
};

enum { STALE_IN, STALE_OUT, STALE_RANGES };

/* The feed steps' own, as one runs at a time. */
struct feed {
    size_t slot;
    uint64_t items;         /* in earlier chunks */
    size_t filled;          /* bytes after the history, in the slot or else in `carry` */
    uint64_t deadline;      /* of the chunk that is filling */
    uint64_t sink_position; /* of the next download */
    bool source_ended;
    struct failure *source_failure; /* held back until what came before it has been staged */
};

/* Under the lock. */
struct shared {
    uint64_t stage_position; /* bytes of the stream */
    struct width width;
    size_t in_use; /* slots that will take another chunk */
    size_t tasks;  /* that have not ended */
};

enum { FEED_QUEUE, DRAIN_QUEUE, DEVICE_QUEUES };

struct ferry_pipeline {
    ferry_pipeline_options options; /* with the defaults filled in */
    size_t history_bytes, chunk_bytes, out_capacity;
    size_t device_count, slot_count;
    struct slot *slots; /* the devices take turns */

    /* The last `history` items, then what has come of the next. It is kept on the host because
     * a kernel may overwrite `in`. */
    char *carry;
    char *initial_history;

    struct queue_group group;
    ferry_queue *runs;
    struct endpoint_io source, sink;

    /* Of the current run. */
    struct feed feed;
    struct shared shared;
    bool begun;
    atomic_bool ending; /* no more chunks will be staged */
    _Atomic uint64_t items_done, bytes_done;
    _Atomic uint64_t chunks, started, stopped;
    struct stopwatch source_time, stage_time, sink_time;

    TAILQ_ENTRY(ferry_pipeline) link;
};

/* The slots' own queues, which are the last of the group. */
static inline size_t copy_queue_count(const ferry_pipeline *pipeline)
{
    return pipeline->slots[0].copy_queue ? pipeline->slot_count : 0;
}

/* Whether the run's output overwrites its input. */
static inline bool sink_overwrites_source(const ferry_pipeline *pipeline)
{
    return endpoints_overlap(&pipeline->source.endpoint, &pipeline->sink.endpoint);
}

/* As a run begins, without the lock. Sets the strategy of its two ports. */
void strategy_choose(ferry_pipeline *pipeline);

/* As a run begins, without the lock. Sets how much may wait for the sink, in slots and in pipes. */
void drain_begin(ferry_pipeline *pipeline);

/* Whether some runs of a pipeline on this device could use STRATEGY_SHARED. */
bool strategy_may_share(const ferry_pipeline *pipeline, const ferry_device *device);

/* The first starts such a run, without the lock. The second is called with it, when the run fails.
 */
ferry_status shared_begin(ferry_pipeline *pipeline);
void shared_wake_slots(ferry_pipeline *pipeline);

/* ---- The way of a chunk, in order. All but the last are called without the lock. ---- */

/* Enqueues the step that fills the next slot, to start once that has been drained. */
ferry_status feed_next(ferry_pipeline *pipeline);

/* For a slot that has been filled: enqueues the stage's work and, unless the strategy is
 * STRATEGY_SHARED, all the rest. No items means the flush. */
ferry_status stage_chunk(ferry_pipeline *pipeline, struct slot *slot, size_t items);

/* Shipping, which moves nothing where the host can touch the device's memory. This sends the
 * history and `bytes` more, and zeroes what is stale, ahead of the stage's work. */
ferry_status staged_transfer_upload(ferry_pipeline *pipeline, struct slot *slot, size_t bytes,
                                    const struct stale stale[STALE_RANGES]);

/* Fetches the output after the stage's work. If that may yet change `out_bytes`, it fetches
 * `usual_bytes`, and leaves any more to ship_rest(). */
ferry_status staged_transfer_download(ferry_pipeline *pipeline, struct slot *slot,
                                      size_t default_bytes, ferry_signal *done);
ferry_status staged_transfer_download_rest(ferry_pipeline *pipeline, struct slot *slot);

/* Enqueues the step that writes the slot to the sink. */
ferry_status drain_after(ferry_pipeline *pipeline, struct slot *slot, ferry_signal ready);

/* What that step does. Under STRATEGY_SHARED it only counts the bytes, and may have the lock. */
ferry_status drain_chunk(ferry_pipeline *pipeline, struct slot *slot);

/* ---- A run as a whole ---- */

/* No more chunks will be staged. The run ends when those that were have been drained. */
void run_end(ferry_pipeline *pipeline);

/* The body of `group.failed`. */
void run_queue_failed(struct queue_group *group, ferry_queue *queue);
void run_cancel(ferry_pipeline *pipeline, const char *message);

/* For closing a device: the first with the lock, the second without. */
ferry_status pipelines_check_wait(ferry_device *device);
void pipelines_destroy(ferry_device *device);

#endif
