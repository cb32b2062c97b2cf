/* The one lock under which work is ordered, and who watches the devices.
 *
 * There is no scheduler thread. Whichever thread holds the lock moves work on: one that
 * enqueues, one that waits, one of the crew, or the loop. Nothing slow is done under it.
 * Unless a declaration in async/ says otherwise, the caller holds it.
 */
#ifndef ASYNC_RUNTIME_ENGINE_H
#define ASYNC_RUNTIME_ENGINE_H

#include "async/os/spin.h"

#include <pthread.h>

void engine_lock(void);

/* Leaves nothing unattended: runs what was deferred, wakes the crew for jobs that are ready,
 * and has the devices alert the loop if no thread is left to watch them. */
void engine_unlock(void);

/* Wakes a futex's sleeper once the lock is released. Before that it could take this thread's core,
 * and keep the lock from all others for a whole kernel. The word may be unmapped by then. */
void engine_wake_on_unlock(_Atomic uint32_t *futex);

/* Something to do before the lock is released, which keeps chains of causes from recursing. */
struct deferred {
    void (*run)(struct deferred *deferred);
    bool due;
    TAILQ_ENTRY(deferred) link;
};

void engine_defer(struct deferred *deferred);

/* Takes in what the devices have finished, and runs what was deferred. */
void engine_catch_up(void);
void engine_run_deferred(void);

/* How a device tells of finished work: it changes a word, which any thread can watch. */
struct completion_source {
    const _Atomic uint64_t *word;

    /* Ends the work that `value` tells of, and returns whether the device has more. */
    bool (*collect)(struct completion_source *completions, uint64_t value);

    /* While on, the device makes the loop catch up when its next piece of work ends. */
    void (*arm_notify)(struct completion_source *completions, bool on);

    /* If the device moves only when it is asked, a spinning thread asks at each turn, without the
     * lock. May be NULL. */
    void (*poll)(void);

    bool shares_core; /* the device last ran on the core that gave it work */

    /* The engine's. */
    uint64_t seen;
    bool busy, listed;
    unsigned spinners;
    TAILQ_ENTRY(completion_source) link;
};

/* The device has been given work. */
void engine_add_source(struct completion_source *completions);

/* Returns once no thread reads the word. May drop the lock. */
void engine_remove_source(struct completion_source *completions);

/* Counts what cannot go on until some work ends. With none, devices need no watching. */
void engine_add_blocked(int change);

/* Counts the threads that will catch up soon without being told to. */
void engine_add_pollers(int change);

/* Drops the lock and spins until `*flag` is set or there may be something to catch up on.
 * False when it is time to sleep. */
bool engine_spin(struct spin *spin, const atomic_bool *flag);

/* Sends the spinning threads back to look again. */
void engine_wake_spinners(void);

/* Something that one thread or several sleep for. Zero is not ready for use. */
struct event {
    atomic_bool happened;
    pthread_cond_t changed;
};

#define EVENT_INITIALIZER ((struct event){.changed = PTHREAD_COND_INITIALIZER})

void event_set(struct event *event);

/* Drops the lock and sleeps. False if the deadline came first. */
bool event_wait(struct event *event, uint64_t deadline);

#endif
