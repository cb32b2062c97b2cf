/* How long a thread waits awake before it goes to sleep.
 *
 * A sleep costs both sides tens of microseconds, so a short wait is cheaper awake. But a thread
 * that spins may keep the one that it waits for off the core. So spinning soon turns to
 * yielding, shrinks when waits prove long, and nearly stops while other programs want the cores.
 */
#ifndef ASYNC_OS_SPIN_H
#define ASYNC_OS_SPIN_H

#include "pool/base/clock.h"

/* One wait of this thread's. Zero begins it. */
struct spin {
    uint64_t start, now;
    unsigned turns, yields;
    bool shares_core; /* with the thread that it waits for, so only yielding can help */
    bool briefly;     /* the cores are spoken for */
};

/* The calling thread is the library's, so spinning may change how it is scheduled. */
void spin_own_thread(void);

/* Passes a moment. False when it is time to sleep. */
bool spin_again(struct spin *spin);

/* Passes a short time, and touches no shared memory. */
void spin_for(uint64_t nanoseconds);

/* Learns from a wait that has ended, awake or asleep, and begins the next. */
void spin_end(struct spin *spin);

#endif
