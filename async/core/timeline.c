/* The table of timelines, their results, and their waiters. */
#include "async/core/timeline.h"

#include "async/runtime/engine.h"
#include "pool/base/error.h"

#include <stdlib.h>

#define MAX_TIMELINES ((uint64_t)1 << 20)
#define BLOCK_TIMELINES ((uint64_t)1 << 8)
#define KEPT_FAILED_RANGES 1024

/* A call that refuses to enqueue returns a signal of this pseudo-timeline. The signal's tick holds
 * the status in its low byte, and the number of the refusal above that. So the status is always
 * known, although only the latest messages are kept. */
#define REFUSALS ((uint64_t)1)
#define STATUS_BITS 8

/* Consecutive ticks that ended with the same failure. */
struct failed_range {
    uint64_t first, last; /* ticks */
    struct failure *failure;
    bool quiet; /* ferry_close() need not report it */
    TAILQ_ENTRY(failed_range) link;
};

static struct {
    struct timeline *blocks[MAX_TIMELINES / BLOCK_TIMELINES];
    uint64_t next_id;
    struct timeline_list spares;
    struct failure *refusals[KEPT_FAILED_RANGES];
    uint64_t refusal_count;
} table;

/* Never returns 0: a new waiter goes after those that wait for the same tick. */
static int compare_waiters(const struct waiter *added, const struct waiter *waiter)
{
    return added->tick < waiter->tick ? -1 : 1;
}

/* NOLINTNEXTLINE: not our code. */
TREE_FUNCTIONS(waiter_tree, waiter, link, compare_waiters)

/* An initialiser would put the whole of the large table into the library's file. */
__attribute__((constructor)) static void table_init(void)
{
    table.next_id = REFUSALS + 1;
}

static struct timeline *timeline_at(uint64_t id)
{
    return &table.blocks[id / BLOCK_TIMELINES][id % BLOCK_TIMELINES];
}

static ferry_status timeline_new(struct timeline **result)
{
    if (table.next_id == MAX_TIMELINES)
        return fail(FERRY_NO_MEMORY, "this process has a million queues, which is the limit");
    struct timeline **block = &table.blocks[table.next_id / BLOCK_TIMELINES];
    if (!*block && !(*block = calloc(BLOCK_TIMELINES, sizeof **block)))
        return fail_heap();
    struct timeline *timeline = *result = timeline_at(table.next_id);
    timeline->id = table.next_id++;
    TAILQ_INIT(&timeline->failed_ranges);
    return FERRY_OK;
}

ferry_status timeline_take(struct timeline_list *spares, struct timeline **timeline)
{
    if (SLIST_EMPTY(spares))
        spares = &table.spares;
    if (SLIST_EMPTY(spares))
        return timeline_new(timeline);
    *timeline = SLIST_FIRST(spares);
    SLIST_REMOVE_HEAD(spares, link);
    return FERRY_OK;
}

/* Replaces `*kept` with failure_first_unreported() of itself and `failure`. */
static void keep_unreported(struct failure **kept, struct failure *failure)
{
    struct failure *first = failure_retain(failure_first_unreported(*kept, failure));
    failure_release(*kept);
    *kept = first;
}

static void forget_oldest_failed_range(struct timeline *timeline)
{
    struct failed_range *range = TAILQ_FIRST(&timeline->failed_ranges);
    TAILQ_REMOVE(&timeline->failed_ranges, range, link);
    timeline->failed_range_count--;
    if (range->last > timeline->forgotten)
        timeline->forgotten = range->last;
    if (!range->quiet)
        keep_unreported(&timeline->unreported, range->failure);
    failure_release(range->failure);
    free(range);
}

struct failure *timelines_release(struct timeline_list *spares)
{
    struct failure *unreported = NULL;
    struct timeline *timeline;
    while ((timeline = SLIST_FIRST(spares))) {
        SLIST_REMOVE_HEAD(spares, link);
        while (timeline->failed_range_count > 0)
            forget_oldest_failed_range(timeline);
        timeline->forgotten = timeline->issued;
        keep_unreported(&unreported, timeline->unreported);
        failure_release(timeline->unreported);
        timeline->unreported = NULL;
        SLIST_INSERT_HEAD(&table.spares, timeline, link);
    }
    return unreported;
}

static void remember_failed_range(struct timeline *timeline, uint64_t tick, struct failure *failure,
                                  bool quiet)
{
    struct failed_range *range = TAILQ_LAST(&timeline->failed_ranges, failed_range_list);
    if (range && range->failure == failure && range->last == tick - 1) {
        range->last = tick;
        range->quiet &= quiet;
        return;
    }
    range = malloc(sizeof *range);
    if (!range) {
        timeline->forgotten = tick; /* so that its result is FERRY_STALE, and never success */
        keep_unreported(&timeline->unreported, failure);
        return;
    }
    *range = (struct failed_range){tick, tick, failure_retain(failure), .quiet = quiet};
    TAILQ_INSERT_TAIL(&timeline->failed_ranges, range, link);
    if (++timeline->failed_range_count > KEPT_FAILED_RANGES)
        forget_oldest_failed_range(timeline);
}

void waiter_withdraw(struct waiter *waiter)
{
    if (!waiter->timeline)
        return;
    RB_REMOVE(waiter_tree, &waiter->timeline->waiters, waiter);
    waiter->timeline = NULL;
    engine_add_blocked(-1);
}

struct waiter *waiter_first_from(struct timeline *timeline, uint64_t tick)
{
    return RB_NFIND(waiter_tree, &timeline->waiters, &(struct waiter){.tick = tick - 1});
}

struct waiter *waiter_next(struct waiter *waiter)
{
    return RB_NEXT(waiter_tree, &waiter->timeline->waiters, waiter);
}

void timeline_advance(struct timeline *timeline, struct failure *failure, bool quiet)
{
    uint64_t tick = atomic_load_explicit(&timeline->ended, memory_order_relaxed) + 1;
    if (failure)
        remember_failed_range(timeline, tick, failure, quiet);
    /* Pairs with the acquire load in signal_ended(): the work's bytes may now be reused. */
    atomic_store_explicit(&timeline->ended, tick, memory_order_release);

    struct waiter *waiter;
    while ((waiter = RB_MIN(waiter_tree, &timeline->waiters)) && waiter->tick == tick) {
        waiter_withdraw(waiter);
        waiter->failure = failure_retain(failure);
        waiter->fire(waiter);
    }
}

bool signal_ended(ferry_signal signal)
{
    return signal.timeline <= REFUSALS || atomic_load_explicit(&timeline_at(signal.timeline)->ended,
                                                               memory_order_acquire) >= signal.tick;
}

struct timeline *signal_pending_on(ferry_signal signal)
{
    return signal_ended(signal) ? NULL : timeline_at(signal.timeline);
}

static ferry_status refusal_status(ferry_signal signal)
{
    return (ferry_status)(signal.tick & ((1 << STATUS_BITS) - 1));
}

ferry_status signal_check(ferry_signal signal)
{
    bool made;
    if (signal.timeline == 0)
        made = signal.tick == 0;
    else if (signal.timeline == REFUSALS)
        made = refusal_status(signal) > FERRY_PENDING;
    else
        made = signal.timeline < table.next_id && signal.tick > 0 &&
               signal.tick <= timeline_at(signal.timeline)->issued;
    return made ? FERRY_OK : fail(FERRY_INVALID, "the signal was not made by ferry");
}

static struct failure *refusal_failure(ferry_signal signal)
{
    uint64_t number = signal.tick >> STATUS_BITS;
    if (number > 0 && table.refusal_count - number < KEPT_FAILED_RANGES)
        return failure_retain(table.refusals[number % KEPT_FAILED_RANGES]);
    return failure_new(refusal_status(signal),
                       "the work was refused, and the reason is no longer stored");
}

/* Returns the result of a signal that has ended: a failure for the caller to release, or NULL. */
static struct failure *ended_failure(ferry_signal signal)
{
    if (signal.timeline <= REFUSALS)
        return signal.timeline == REFUSALS ? refusal_failure(signal) : NULL;
    struct timeline *timeline = timeline_at(signal.timeline);
    if (signal.tick <= timeline->forgotten)
        return failure_new(FERRY_STALE, "the signal's result is no longer known: its device has "
                                        "closed, or has had 1,024 failures since");
    struct failed_range *range;
    TAILQ_FOREACH_REVERSE(range, &timeline->failed_ranges, failed_range_list, link)
        if (range->first <= signal.tick)
            return signal.tick <= range->last ? failure_retain(range->failure) : NULL;
    return NULL;
}

void signal_notify(ferry_signal signal, struct waiter *waiter)
{
    struct timeline *timeline = waiter->timeline = signal_pending_on(signal);
    if (!timeline) {
        waiter->failure = ended_failure(signal);
        waiter->fire(waiter);
        return;
    }
    waiter->tick = signal.tick;
    RB_INSERT(waiter_tree, &timeline->waiters, waiter);
    engine_add_blocked(+1);
}

ferry_status signal_refusal(ferry_status status, ferry_signal *done)
{
    if (status == FERRY_OK || !done)
        return status;
    *done = (ferry_signal){REFUSALS, status};
    if (forked_while_open)
        return status;

    engine_lock();
    struct failure **kept = &table.refusals[++table.refusal_count % KEPT_FAILED_RANGES];
    failure_release(*kept);
    *kept = failure_new(status, ferry_error());
    (*kept)->reported = true;
    done->tick |= table.refusal_count << STATUS_BITS;
    engine_unlock();
    return status;
}
