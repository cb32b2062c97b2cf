/* A stopwatch for the time that one part of a pipeline (source, stage or sink) has taken. */
#ifndef ASYNC_PIPELINE_STOPWATCH_H
#define ASYNC_PIPELINE_STOPWATCH_H

#include "pool/base/base.h"
#include "pool/base/clock.h"

struct stopwatch {
    uint64_t since; /* 0 while the stopwatch is stopped */
    _Atomic uint64_t total;
};

/* Does nothing if the stopwatch is running, as it is when a parked task resumes. */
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
