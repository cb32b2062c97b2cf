/* The library's threads, which run all that takes time: copies, callbacks and warming.
 *
 * libuv's own pool will not do. It has four threads, which the application shares, and a
 * callback that blocks must hold up nothing but its own queue.
 */
#ifndef ASYNC_RUNTIME_THREAD_POOL_H
#define ASYNC_RUNTIME_THREAD_POOL_H

#include "async/runtime/engine.h"

/* In the order in which threads take them. */
enum job_kind {
    JOB_BLOCKING, /* may wait for anything, so it gets a thread at once */
    JOB_DRIVER,   /* calls a driver: some run at once, and one that blocks makes room for another */
    JOB_CALLBACK, /* the user's: likewise, with places of their own */
    JOB_BULK,     /* computes for long; one runs for each core */
    JOB_BRIEF,    /* soon done, so its thread still counts as watching the devices */
    JOB_KINDS
};

static inline enum job_kind job_kind_of_copy(size_t bytes)
{
    return bytes <= 4 * MIB ? JOB_BRIEF : JOB_BULK;
}

struct job {
    /* Called with the lock held, which it drops for the slow part. */
    void (*run)(struct job *job);
    enum job_kind kind;
    bool ready;  /* posted, and not yet taken */
    bool recurs; /* its like will soon follow, so its thread stays awake even with no core spare */
    TAILQ_ENTRY(job) link;
};

/* Both without the lock. Threads are started as they are needed, and live until the stop. */
ferry_status thread_pool_start(void);
void thread_pool_stop(void);

/* Starts threads ahead of need, so that a steady state starts none, and so that jobs which wait
 * for one another are sure of them. */
ferry_status thread_pool_reserve(int threads);

int thread_pool_cores(void);

/* Whether a thread of the crew wants the core that is left for the device. */
bool thread_pool_wants_every_core(void);

void thread_pool_submit(struct job *job);

/* Runs a job that is ready on the calling thread. */
void thread_pool_run_here(struct job *job);

/* Without the lock. Calls `function` for each slice of `bytes`, on this thread and on others that
 * have a core, and returns when all have. */
void parallel_for(void (*function)(void *user, size_t offset, size_t bytes), void *user,
                  size_t bytes, size_t slice);

/* The most threads that one such call takes beside its caller's. */
size_t parallel_for_threads(void);

/* Wakes threads for the jobs that are ready. The engine calls it before it drops the lock. */
void thread_pool_dispatch(void);

/* The calling thread is about to wait; if it is in a job, that is a blocking one from now on. */
void thread_pool_will_wait(void);

/* Without the lock. The calling thread is waiting for that lock, or no longer. A job does not count
 * as blocked by it. */
void thread_pool_wait_for_lock(bool waiting);

/* engine_spin() for a thread that waits for a signal, kept brief unless a core is free. */
bool thread_pool_spin_waiter(struct spin *spin, const atomic_bool *flag);

#endif
