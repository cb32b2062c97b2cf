/* Decides how long a waiting thread spins before it goes to sleep.
 *
 * A sleep costs the sleeper and its waker tens of microseconds, so it is cheaper to spin through a
 * short wait. But a spinning thread may keep the thread that it waits for off the core. So a spin
 * soon starts to yield, gets shorter when waits turn out to be long, and almost stops while other
 * programs compete for the cores.
 */
#ifndef ASYNC_OS_SPIN_H
#define ASYNC_OS_SPIN_H

#include "pool/base/clock.h"

/* The state of one wait by one thread. Zero it to begin. */
struct spin {
    uint64_t start, now;
    unsigned iterations, yields;
    bool shares_core; /* the awaited thread is on this core, so only yielding can help */
    bool briefly;     /* no core is idle, so spin only for the minimum time */
};

/* Marks the calling thread as one of the library's own, so that spinning may change its time
 * slice. */
void spin_mark_library_thread(void);

/* Pauses or yields once. Returns false when the thread should stop spinning and sleep. */
bool spin_again(struct spin *spin);

/* Busy-waits for a short time, without touching shared memory. */
void spin_for(uint64_t nanoseconds);

/* Call when a wait has ended, whether or not the thread slept. Adapts the thread's spin limit to
 * how long the wait took, and resets `spin` for the next wait. */
void spin_end(struct spin *spin);

#endif
