/* A timeline counts the commands of one queue that have ended, and remembers which of them failed.
 *
 * A signal is a timeline's id and a tick. A timeline is never freed, and never gives out a tick
 * twice, even when it passes to another queue or device. So a signal needs no release, and an old
 * signal is never mistaken for a new one.
 *
 * All functions need the engine lock, unless they say otherwise.
 */
#ifndef ASYNC_CORE_TIMELINE_H
#define ASYNC_CORE_TIMELINE_H

#include "async/core/failure.h"
#include "pool/base/tree.h"

/* A request for one call of `fire`, with the engine lock held, when a signal ends. */
struct waiter {
    void (*fire)(struct waiter *waiter);
    struct failure *failure;   /* the signal's result; whoever made the waiter releases it */
    struct timeline *timeline; /* NULL unless it is waiting */
    uint64_t tick;
    RB_ENTRY(waiter) link;
};

struct timeline {
    uint64_t id;
    uint64_t issued;        /* the last tick given to a command */
    _Atomic uint64_t ended; /* all commands up to this tick have ended */
    ferry_queue *queue;     /* the queue that has it now, or NULL */

    uint64_t forgotten; /* results up to this tick are no longer known */
    TAILQ_HEAD(failed_range_list, failed_range) failed_ranges; /* oldest first */
    size_t failed_range_count;
    struct failure *unreported; /* the first unreported failure among the forgotten results */

    RB_HEAD(waiter_tree, waiter) waiters; /* by tick, and then in order of arrival */
    SLIST_ENTRY(timeline) link;
};

/* A device's timelines that have no queue at present. They keep their results until the device
 * closes. */
SLIST_HEAD(timeline_list, timeline);

/* Gets a timeline for a new queue: one of the device's `spares`, one that a closed device left, or
 * a new one. */
ferry_status timeline_take(struct timeline_list *spares, struct timeline **timeline);

/* Forgets the results of a closing device's timelines, and lets other devices use them. Returns the
 * first failure that was never reported, for the caller to release, or NULL. */
struct failure *timelines_release(struct timeline_list *spares);

/* Ends the next tick with `failure`, or with NULL for success, and fires the tick's waiters. Unless
 * `quiet`, a failure that no call reports is returned by timelines_release(). */
void timeline_advance(struct timeline *timeline, struct failure *failure, bool quiet);

/* Returns the signal's timeline if the signal has not ended, and otherwise NULL. */
struct timeline *signal_pending_on(ferry_signal signal);

/* Returns whether the signal has ended, with any result. Needs no lock. */
bool signal_ended(ferry_signal signal);

/* Returns FERRY_INVALID for a signal that the library did not make. */
ferry_status signal_check(ferry_signal signal);

/* Fires the waiter when the signal ends. If it has already ended, that happens before this
 * returns. */
void signal_notify(ferry_signal signal, struct waiter *waiter);

/* Cancels the wait. Does nothing if the waiter is not waiting. */
void waiter_withdraw(struct waiter *waiter);

/* These iterate in order over the timeline's waiters for `tick` or later, and end with NULL. */
struct waiter *waiter_first_from(struct timeline *timeline, uint64_t tick);
struct waiter *waiter_next(struct waiter *waiter);

/* The last action of a public call that enqueues; it returns `status`. If that is an error, it puts
 * a signal that has failed with the same error in `*done`. Called without the engine lock. */
ferry_status signal_refusal(ferry_status status, ferry_signal *done);

#endif
