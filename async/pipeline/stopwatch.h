/* How long one part of a pipeline has taken. */
#ifndef ASYNC_PIPELINE_STOPWATCH_H
#define ASYNC_PIPELINE_STOPWATCH_H

#include "pool/base/base.h"
#include "pool/base/clock.h"

struct stopwatch {
    uint64_t since; /* 0 while it stands */
    _Atomic uint64_t total;
};

/* A step that was parked finds its stopwatch running. */
static inline void stopwatch_start(struct stopwatch *stopwatch)
{
    if (stopwatch->since == 0)
        stopwatch->since = clock_now();
}

static inline void stopwatch_stop(struct stopwatch *stopwatch)
{
    stopwatch->total += clock_now() - stopwatch->since;
    stopwatch->since = 0;
}

#endif
