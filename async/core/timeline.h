/* Timelines: counters of ended work, which remember the stretches that failed.
 *
 * A signal is a timeline's index and a tick. A timeline is never freed and never counts a tick
 * twice, whichever queue or device has it, so a signal needs no release and is never mistaken.
 */
#ifndef ASYNC_CORE_TIMELINE_H
#define ASYNC_CORE_TIMELINE_H

#include "async/core/failure.h"
#include "pool/base/tree.h"

/* Told once, when a signal's work ends. */
struct waiter {
    void (*fire)(struct waiter *waiter);
    struct failure *failure;   /* the result, which the waiter's owner drops */
    struct timeline *timeline; /* NULL unless it is waiting */
    uint64_t tick;
    RB_ENTRY(waiter) link;
};

struct timeline {
    uint64_t id;
    uint64_t issued;        /* the last tick given to work */
    _Atomic uint64_t ended; /* all work up to this tick has ended */
    ferry_queue *queue;     /* whose work it counts, if any */

    uint64_t forgotten; /* results up to this tick are no longer known */
    TAILQ_HEAD(failed_range_list, failed_range) failed_ranges; /* oldest first */
    size_t failed_range_count;
    struct failure *unreported; /* the first of those that the user should be told of */

    RB_HEAD(waiter_tree, waiter) waiters; /* by tick, and then in the order that they came */
    SLIST_ENTRY(timeline) link;
};

/* A device's timelines that have no queue now. They keep their results until it closes. */
SLIST_HEAD(timeline_list, timeline);

ferry_status timeline_take(struct timeline_list *spares, struct timeline **timeline);

/* Forgets their results, and lets other devices have them. Returns the first failure that was
 * not reported, for the caller to drop. */
struct failure *timelines_release(struct timeline_list *spares);

/* The next tick's work has ended. Unless `quiet`, a failure is owed to the user. */
void timeline_advance(struct timeline *timeline, struct failure *failure, bool quiet);

/* The timeline of a signal that is still pending, or NULL. */
struct timeline *signal_pending_on(ferry_signal signal);

/* Needs no lock. */
bool signal_ended(ferry_signal signal);

/* FERRY_INVALID for a value that the library did not make. */
ferry_status signal_check(ferry_signal signal);

/* Fires the waiter when the signal's work ends, which may be before the return. */
void signal_notify(ferry_signal signal, struct waiter *waiter);
void waiter_withdraw(struct waiter *waiter);

/* The timeline's waiters for `tick` or a later one, in order. NULL follows the last. */
struct waiter *waiter_first_from(struct timeline *timeline, uint64_t tick);
struct waiter *waiter_next(struct waiter *waiter);

/* Without the lock. Ends a call that enqueues: a refusal leaves a failed signal in `done`. */
ferry_status signal_refusal(ferry_status status, ferry_signal *done);

#endif
