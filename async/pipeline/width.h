/* How many of its slots a run uses under STRATEGY_SHARED. Times are in nanoseconds. */
#ifndef ASYNC_PIPELINE_WIDTH_H
#define ASYNC_PIPELINE_WIDTH_H

#include "pool/base/clock.h"

struct width {
    size_t slots; /* the result */

    size_t depth, cores, free_cores;
    uint64_t copy_allowance;
    uint64_t last_chunk, device_time;
    uint64_t last_change,
        retry_delay;       /* of `free_cores`; and the time with no stall that raises it */
    unsigned slow_kernels; /* of late, less the fast ones */
};

/* `width` is zeros, or the last run's: what that learnt of other programs is kept for a while. */
void width_begin(struct width *width, size_t depth, size_t cores, size_t chunk_bytes, uint64_t now);

/* A chunk has been computed. `device_time` is the run's so far, with that of its stages. */
void width_adapt(struct width *width, uint64_t device_time, uint64_t now);

bool width_has_slow_kernel(const struct width *width);

/* How many slots can copy at once. */
static inline size_t width_copiers(const struct width *width)
{
    return min_size(width->slots, width->cores);
}

#endif
