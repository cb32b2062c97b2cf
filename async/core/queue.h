/* Queues: work in order, from the moment that it is accepted until its tick is counted. */
#ifndef ASYNC_CORE_QUEUE_H
#define ASYNC_CORE_QUEUE_H

#include "async/core/command.h"
#include "async/core/placement.h"

/* Queues that serve one purpose together, such as a pipeline's. */
struct queue_group {
    ferry_queue **queues;
    size_t count;
    void (*failed)(struct queue_group *group, ferry_queue *queue);
};

struct ferry_queue {
    ferry_device *device;
    struct timeline *timeline;

    struct command_list commands; /* from the oldest that is not yet counted */
    struct command *next;         /* the first of them that has not started */
    size_t submissions[QUOTAS], backlog;
    struct deferred advance;
    bool stalled, wants_device;

    /* Work on the host runs only as the oldest, so one job serves for all of it. */
    struct job job;
    bool on_host, parked, resumed;

    struct failure *failure;   /* the first; no more work starts */
    struct failure *inherited; /* of the last work that was counted as failed */
    atomic_bool failed;        /* `failure`, for steps that run without the lock */

    struct placement placement; /* of the launches that start now */

    void *stream;              /* the device's own */
    struct queue_stats *stats; /* if it is observed, and then it is timed */
    bool timed;
    uint64_t busy; /* nanoseconds of work, if `timed` */

    bool internal;             /* the library's, so not the user's to destroy */
    bool copies_slots;         /* it moves a pipeline's slots, which is no waste */
    bool leaving;              /* another thread is about to release it */
    struct queue_group *group; /* it is one of these, and its failures are theirs to report */
    struct queue_group *waits_for_group; /* its work ends only after all of theirs */

    struct command_list spares;
    size_t payload_bytes; /* on the heap, of spares and of work */
    struct command_block *blocks;
    uint64_t visit, visited_tick; /* for signal_needs_caller() */
    TAILQ_ENTRY(ferry_queue) link, wanting_link;
};

TAILQ_HEAD(queue_list, ferry_queue);

/* Both without the lock. The release is of an idle queue, and reports nothing. */
ferry_status queue_create(ferry_device *device, size_t backlog, const char *label,
                          ferry_queue **queue);
void queue_release(ferry_queue *queue);

/* A record for new work, with only the fields that outlive it set. NULL if memory is short. */
struct command *queue_spare_command(ferry_queue *queue);
void queue_keep_command(ferry_queue *queue, struct command *command);

static inline bool queue_is_idle(const ferry_queue *queue)
{
    return TAILQ_EMPTY(&queue->commands);
}

/* The signal of the last work enqueued. The queue is not idle. */
static inline ferry_signal queue_tail(const ferry_queue *queue)
{
    return (ferry_signal){queue->timeline->id, queue->timeline->issued};
}

/* Waits until no work is left, even what was enqueued meanwhile. */
void queue_wait_until_idle(ferry_queue *queue);

#endif
