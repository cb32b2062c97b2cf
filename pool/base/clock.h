/* The monotonic clock, in nanoseconds. */
#ifndef POOL_BASE_CLOCK_H
#define POOL_BASE_CLOCK_H

#include "pool/base/base.h"

#include <pthread.h>
#include <time.h>

#define MICROSECOND ((uint64_t)1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)
#define NEVER UINT64_MAX

static inline uint64_t clock_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

/* Returns the time `seconds` after `now`, or NEVER for 1e9 seconds or more. `seconds` must not be
 * negative. */
static inline uint64_t clock_after(uint64_t now, double seconds)
{
    return seconds < 1e9 ? now + (uint64_t)(seconds * 1e9) : NEVER;
}

static inline bool clock_has_reached(uint64_t deadline)
{
    return deadline != NEVER && clock_now() >= deadline;
}

/* Like pthread_cond_wait(), but also returns at the deadline. */
static inline void clock_wait(pthread_cond_t *condition, pthread_mutex_t *lock, uint64_t deadline)
{
    struct timespec end = {(time_t)(deadline / SECOND), (long)(deadline % SECOND)};
    if (deadline == NEVER)
        pthread_cond_wait(condition, lock);
    else
        pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &end);
}

#endif
