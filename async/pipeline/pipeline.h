/* A pipeline is a ring of slots and a few queues. It has no scheduler of its own.
 *
 *     feed queue        fills slot n from the source, and calls the stage for it
 *     a device's queue  runs the work that the stage enqueued
 *     drain queue       writes slot n to the sink, once that work has ended
 *     runs queue        holds one task for the whole run; its end is the run's signal
 *
 * To follow a chunk from the source to the sink, read in this order:
 *
 *     run.c              ferry_pipeline_run() enqueues the run task, which calls feed_next()
 *     feed.c             a feed task reads the source into a slot, and calls stage_chunk()
 *     stage.c            enqueues the upload, the stage's work, the download and a drain task
 *     slot_transfer.c    zeroes stale bytes; uploads and downloads, if the device's memory is
 * remote drain.c            the drain task writes the slot to the sink
 *
 * Each feed task enqueues the next, to start once the next slot has been drained. The feed and
 * drain tasks use the source and the sink through endpoint_io.h. Under STRATEGY_SHARED, one task
 * for each slot replaces the feed and drain tasks: see shared.c.
 */
#ifndef ASYNC_PIPELINE_PIPELINE_H
#define ASYNC_PIPELINE_PIPELINE_H

#include "async/core/device.h"
#include "async/pipeline/endpoint_io.h"
#include "async/pipeline/stopwatch.h"
#include "async/pipeline/width.h"

/* What a slot's task is doing. Used only under STRATEGY_SHARED. */
enum slot_state {
    SLOT_UNUSED,
    SLOT_BUSY,
    SLOT_AWAITS_STAGE, /* waits for its turn to call the stage */
    SLOT_AWAITS_SINK   /* waits for its turn to claim a range of the sink */
};

/* The buffers and the state for one chunk in flight. */
struct slot {
    ferry_pipeline *pipeline;
    size_t device;      /* an index into the pipeline's devices */
    ferry_queue *queue; /* the stage enqueues its work here */
    struct buffer *in, *out;
    /* What the source fills and the sink reads: `in` and `out` themselves, or parts of
     * `staging_buffer`. */
    char *host_in, *host_out;
    ferry_signal uploaded, computed, drained;

    /* From these offsets on, `in` and `out` still hold zeros. See find_stale() in stage.c. */
    size_t in_used, out_used;

    /* All NULL if the host can access the device's memory. See slot_transfer.c. */
    ferry_queue *uploads, *downloads;
    struct buffer *staging_buffer;

    /* The chunk that the slot holds. */
    ferry_chunk chunk;
    uint64_t input_end; /* the offset in the input at which the chunk ends */
    bool is_flush;
    size_t written;              /* bytes of output that have gone to the sink */
    size_t downloaded;           /* bytes of output that the download copies */
    enum strategy sink_strategy; /* the sink's strategy when the stage was called */

    /* Used only under STRATEGY_SHARED, and protected by the engine lock. `copy_queue` runs the
     * slot's task, and is NULL if the pipeline can never use that strategy. */
    ferry_queue *copy_queue;
    enum slot_state state;
    struct event woken;
    int core;             /* where the slot's thread last ran, or -1 */
    bool is_filled;       /* holds a chunk that the stage has not seen yet */
    uint64_t input_start; /* the offset in the input at which that chunk starts */
};

/* A range of a slot that holds an earlier chunk's data, and must be zeroed before the stage's
 * work. */
struct stale {
    struct mem_ref start;
    size_t bytes;
};

enum { STALE_IN, STALE_OUT, STALE_RANGES };

/* The state of the feed tasks. It needs no lock, because only one of them runs at a time. */
struct feed {
    size_t slot;            /* the index of the slot to fill next */
    uint64_t items;         /* the number of items in earlier chunks */
    size_t filled;          /* bytes read after the history: in the slot, or else in `carry` */
    uint64_t deadline;      /* when max_latency cuts the current chunk short */
    uint64_t sink_position; /* the offset in the sink for the next download */
    bool source_ended;
    /* Reported only after the input that came before the failure has gone to the stage. */
    struct failure *source_failure;
};

/* The state of a run under STRATEGY_SHARED. Protected by the engine lock. */
struct shared {
    uint64_t stage_position; /* bytes of input that have gone to the stage */
    struct width width;
    size_t in_use; /* slots that will take another chunk */
    size_t tasks;  /* tasks of shared.c that have not ended */
};

/* Indexes into `group.queues`. The devices' queues start at DEVICE_QUEUES. */
enum { FEED_QUEUE, DRAIN_QUEUE, DEVICE_QUEUES };

struct ferry_pipeline {
    ferry_pipeline_options options; /* with the defaults filled in */
    size_t history_bytes, chunk_bytes, out_capacity;
    size_t device_count, slot_count;
    struct slot *slots; /* slot i belongs to device i % device_count */

    /* What one chunk hands to the next: the last `history` items, then the part of the next item
     * that has been read. It is kept on the host because a kernel may overwrite `in`. */
    char *carry;
    char *initial_history;

    struct queue_group group; /* all of the pipeline's queues except `runs` */
    ferry_queue *runs;
    struct endpoint_io source, sink;

    /* The state of the current run. */
    struct feed feed;
    struct shared shared;
    bool begun;
    atomic_bool ending; /* no more chunks will go to the stage */
    _Atomic uint64_t items_done, bytes_done;
    _Atomic uint64_t chunks, started, stopped;
    struct stopwatch source_time, stage_time, sink_time;

    TAILQ_ENTRY(ferry_pipeline) link;
};

/* Returns how many slots have a `copy_queue`. These are the last queues of the group. */
static inline size_t copy_queue_count(const ferry_pipeline *pipeline)
{
    return pipeline->slots[0].copy_queue ? pipeline->slot_count : 0;
}

/* Whether the run's output overwrites its input. */
static inline bool sink_overwrites_source(const ferry_pipeline *pipeline)
{
    return endpoints_overlap(&pipeline->source.endpoint, &pipeline->sink.endpoint);
}

/* Sets the strategies of the source and the sink. Called as a run begins, without the engine
 * lock. */
void strategy_choose(ferry_pipeline *pipeline);

/* Limits how much data may wait for the sink, in slots and in pipes. Called as a run begins,
 * without the engine lock. */
void drain_begin(ferry_pipeline *pipeline);

/* Whether some runs of a pipeline on this device could use STRATEGY_SHARED. */
bool strategy_may_share(const ferry_pipeline *pipeline, const ferry_device *device);

/* Starts a run under STRATEGY_SHARED. Called without the engine lock. */
ferry_status shared_begin(ferry_pipeline *pipeline);

/* Wakes each slot whose turn has come, or whose run has failed. Needs the engine lock. */
void shared_wake_slots(ferry_pipeline *pipeline);

/* ---- The path of a chunk, in order. Called without the engine lock, unless noted. ---- */

/* Enqueues the feed task for the next slot, to start once that slot has been drained. The task
 * fills the slot and calls stage_chunk(). */
ferry_status feed_next(ferry_pipeline *pipeline);

/* Takes a filled slot, and calls slot_upload() and then the user's stage. Unless the
 * strategy is STRATEGY_SHARED, it then calls slot_download() and drain_after(). If
 * `items` is 0, it calls the user's flush function in place of the stage. */
ferry_status stage_chunk(ferry_pipeline *pipeline, struct slot *slot, size_t items);

/* Ahead of the stage's work, zeroes the stale ranges and uploads the history and `bytes` of new
 * input. If the host can access the device's memory, it only zeroes. */
ferry_status slot_upload(ferry_pipeline *pipeline, struct slot *slot, size_t bytes,
                         const struct stale stale[STALE_RANGES]);

/* Enqueues the download of the output, if one is needed, after the stage's work. Sets `*done` to
 * the signal that the drain task must wait for. If the stage's work may still change `out_bytes`,
 * it downloads `default_bytes`. */
ferry_status slot_download(ferry_pipeline *pipeline, struct slot *slot, size_t default_bytes,
                           ferry_signal *done);

/* Downloads any output beyond those `default_bytes`, and blocks until it has arrived. drain_chunk()
 * calls it, when `out_bytes` is final. */
ferry_status slot_download_rest(ferry_pipeline *pipeline, struct slot *slot);

/* Enqueues the drain task, which calls drain_chunk() once `ready` has fired. */
ferry_status drain_after(ferry_pipeline *pipeline, struct slot *slot, ferry_signal ready);

/* Writes the slot's output to the sink. Returns FERRY_PENDING if the task must park until the sink
 * is ready. Under STRATEGY_SHARED it only counts the bytes, and the caller may hold the engine
 * lock. */
ferry_status drain_chunk(ferry_pipeline *pipeline, struct slot *slot);

/* ---- A run as a whole. These need the engine lock, unless noted. ---- */

/* Declares that no more chunks will go to the stage. The run ends when the earlier chunks have been
 * drained. */
void run_end(ferry_pipeline *pipeline);

/* The `group.failed` callback: one of the pipeline's queues has failed. */
void run_queue_failed(struct queue_group *group, ferry_queue *queue);

/* Cancels the current run, if there is one. */
void run_cancel(ferry_pipeline *pipeline, const char *message);

/* Before a device is closed: fails if the calling thread may not wait for a run that uses it. */
ferry_status pipelines_check_wait(ferry_device *device);

/* Destroys every pipeline that uses the device. Called without the engine lock. */
void pipelines_destroy(ferry_device *device);

#endif
