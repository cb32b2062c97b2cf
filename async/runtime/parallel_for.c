/* One large job, shared among threads of the crew. */
#include "async/runtime/thread_pool.h"

#include "async/os/system.h"

#include <sched.h>

/* With this thread, enough for any link and most memory buses. */
#define MAX_HELPERS 15

struct split {
    void (*function)(void *user, size_t offset, size_t bytes);
    void *user;
    size_t bytes, slice;
    int core; /* of the thread that shares it out */
    atomic_size_t claimed;
    size_t busy; /* helpers that have not ended */
    struct event done;
};

struct helper {
    struct job job;
    struct split *split;
};

static void take_slices(struct split *split)
{
    for (size_t offset; (offset = atomic_fetch_add(&split->claimed, split->slice)) < split->bytes;)
        split->function(split->user, offset, min_size(split->slice, split->bytes - offset));
}

static void help(struct job *job)
{
    struct split *split = CONTAINER_OF(job, struct helper, job)->split;
    if (split->claimed < split->bytes) {
        engine_unlock();
        /* With no core idle, Linux often wakes a thread beside its waker, and leaves it there. */
        thread_leave_core(split->core);
        take_slices(split);
        engine_lock();
    }
    if (--split->busy == 0)
        event_set(&split->done);
}

size_t parallel_for_threads(void)
{
    return min_size(MAX_HELPERS, (size_t)thread_pool_cores() - 1);
}

void parallel_for(void (*function)(void *user, size_t offset, size_t bytes), void *user,
                  size_t bytes, size_t slice)
{
    struct split split = {function, user, bytes, slice, sched_getcpu(), .done = EVENT_INITIALIZER};
    struct helper helpers[MAX_HELPERS];
    size_t count = min_size(parallel_for_threads(), (bytes - 1) / slice);
    if (count == 0) {
        take_slices(&split);
        return;
    }
    engine_lock();
    split.busy = count;
    for (size_t i = 0; i < count; i++) {
        helpers[i] = (struct helper){{help, .kind = JOB_BULK, .recurs = true}, &split};
        thread_pool_submit(&helpers[i].job);
    }
    engine_unlock();
    take_slices(&split);

    engine_lock();
    for (size_t i = 0; i < count; i++)
        if (helpers[i].job.ready) /* no thread came for it */
            thread_pool_run_here(&helpers[i].job);
    struct spin spin = {0};
    while (split.busy > 0 && engine_spin(&spin, &split.done.happened))
        continue;
    if (split.busy > 0)
        event_wait(&split.done, NEVER);
    engine_unlock();
}
