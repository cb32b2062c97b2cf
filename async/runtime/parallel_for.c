/* parallel_for(): shares one large operation between the calling thread and pool threads. */
#include "async/runtime/thread_pool.h"

#include "async/os/system.h"

#include <sched.h>

/* With the calling thread, this is enough to saturate any link and most memory buses. */
#define MAX_HELPERS 15

struct shared_range {
    void (*function)(void *user, size_t offset, size_t bytes);
    void *user;
    size_t bytes, slice;
    int core;              /* the core of the calling thread */
    atomic_size_t claimed; /* the offset of the next slice */
    size_t busy;           /* helpers that have not finished */
    struct event done;
};

struct helper {
    struct job job;
    struct shared_range *range;
};

static void take_slices(struct shared_range *range)
{
    for (size_t offset; (offset = atomic_fetch_add(&range->claimed, range->slice)) < range->bytes;)
        range->function(range->user, offset, min_size(range->slice, range->bytes - offset));
}

static void run_helper(struct job *job)
{
    struct shared_range *range = CONTAINER_OF(job, struct helper, job)->range;
    if (range->claimed < range->bytes) {
        engine_unlock();
        /* When no core is idle, Linux often wakes a thread on its waker's core and leaves it
         * there. */
        thread_leave_core(range->core);
        take_slices(range);
        engine_lock();
    }
    if (--range->busy == 0)
        event_set(&range->done);
}

size_t parallel_for_threads(void)
{
    return min_size(MAX_HELPERS, (size_t)thread_pool_cores() - 1);
}

void parallel_for(void (*function)(void *user, size_t offset, size_t bytes), void *user,
                  size_t bytes, size_t slice)
{
    struct shared_range range = {
        function, user, bytes, slice, .core = sched_getcpu(), .done = EVENT_INITIALIZER};
    struct helper helpers[MAX_HELPERS];
    size_t count = min_size(parallel_for_threads(), (bytes - 1) / slice);
    if (count == 0) {
        take_slices(&range);
        return;
    }
    engine_lock();
    range.busy = count;
    for (size_t i = 0; i < count; i++) {
        helpers[i] = (struct helper){{run_helper, .kind = JOB_BULK, .more_expected = true}, &range};
        thread_pool_submit(&helpers[i].job);
    }
    engine_unlock();
    take_slices(&range);

    engine_lock();
    for (size_t i = 0; i < count; i++)
        if (helpers[i].job.ready) /* no pool thread has taken it */
            thread_pool_run_here(&helpers[i].job);
    struct spin spin = {0};
    while (range.busy > 0 && engine_spin(&spin, &range.done.happened))
        continue;
    if (range.busy > 0)
        event_wait(&range.done, NEVER);
    engine_unlock();
}
