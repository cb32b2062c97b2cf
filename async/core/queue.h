/* A queue: commands that run in order. A command stays in its queue until it is retired, which is
 * when it and all earlier commands have ended, and the queue's timeline advances to its tick.
 *
 * The engine lock protects a queue, and the functions need it unless they say otherwise.
 */
#ifndef ASYNC_CORE_QUEUE_H
#define ASYNC_CORE_QUEUE_H

#include "async/core/command.h"
#include "async/core/placement.h"

/* Queues that serve one purpose together, such as a pipeline's. */
struct queue_group {
    ferry_queue **queues;
    size_t count;
    void (*failed)(struct queue_group *group, ferry_queue *queue); /* one of them has failed */
};

struct ferry_queue {
    ferry_device *device;
    struct timeline *timeline;

    struct command_list commands;        /* all that are not retired, oldest first */
    struct command *next;                /* the first of them that has not started, or NULL */
    size_t submissions[QUOTAS], backlog; /* how many are unretired, and the limit on that */
    struct deferred advance;             /* runs queue_advance() */
    bool stalled;     /* `next` cannot start yet; counted by engine_add_blocked() */
    bool needs_retry; /* it is in the device's `retry_queues` */

    /* A command runs on the host only when it is the oldest, so one job serves the whole queue. */
    struct job job;
    bool on_host; /* the oldest command is running on the host, or is about to, or is parked */
    bool parked;  /* that command is a task that waits for queue_resume() */
    bool resumed; /* queue_resume() came while the task was running */

    struct failure *failure;         /* its first failure; while it is set, no command starts */
    struct failure *retired_failure; /* of the last failed command that was retired */
    atomic_bool failed; /* `failure` is set; for tasks, which run without the engine lock */

    struct placement placement; /* of the launches that start now */

    void *stream;              /* the backend's state for this queue */
    struct queue_stats *stats; /* NULL unless the queue is profiled */
    bool timed;                /* commands record when they ran; always so if it is profiled */
    uint64_t busy;             /* nanoseconds spent in commands, if `timed` */

    bool internal;             /* the library made it, so the user may not reset or destroy it */
    bool copies_slots;         /* it copies a pipeline's slots: the report calls that no waste */
    bool being_released;       /* another thread is about to release it */
    struct queue_group *group; /* its group, if any, which then reports its failures */
    struct queue_group *waits_for_group; /* its commands end only after all of this group's */

    struct command_list spares; /* command records for reuse */
    size_t payload_bytes;       /* total of the heap payloads, in use or spare */
    struct command_block *blocks;
    uint64_t visit, visited_tick; /* marks for the deadlock search of signal_check_wait() */
    TAILQ_ENTRY(ferry_queue) link, retry_link;
};

TAILQ_HEAD(queue_list, ferry_queue);

/* Both are called without the engine lock. A `backlog` of 0 means the default. queue_release()
 * takes an idle queue, and does not report its failure. */
ferry_status queue_create(ferry_device *device, size_t backlog, const char *label,
                          ferry_queue **queue);
void queue_release(ferry_queue *queue);

/* Takes a command record from the queue's spares. Only the fields from `link` on are valid. Returns
 * NULL if the host is out of memory. queue_recycle_command() puts a record back. */
struct command *queue_take_command(ferry_queue *queue);
void queue_recycle_command(ferry_queue *queue, struct command *command);

static inline bool queue_is_idle(const ferry_queue *queue)
{
    return TAILQ_EMPTY(&queue->commands);
}

/* Returns the signal of the last command that was enqueued. The queue must not be idle. */
static inline ferry_signal queue_tail(const ferry_queue *queue)
{
    return (ferry_signal){queue->timeline->id, queue->timeline->issued};
}

/* Waits until the queue is empty, even of commands that are enqueued during the wait. Releases the
 * engine lock while it waits. */
void queue_wait_until_idle(ferry_queue *queue);

#endif
