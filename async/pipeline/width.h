/* Chooses a run's *width*: how many of the slots it uses under STRATEGY_SHARED. Times are in
 * nanoseconds. */
#ifndef ASYNC_PIPELINE_WIDTH_H
#define ASYNC_PIPELINE_WIDTH_H

#include "pool/base/clock.h"

struct width {
    size_t slots; /* the result: how many slots to use now */

    size_t depth, cores;
    size_t free_cores;                /* an estimate of the cores that other programs leave free */
    uint64_t copy_allowance;          /* the most that copying one chunk should take */
    uint64_t last_chunk, device_time; /* `now` and `device_time` of the last width_adapt() */
    uint64_t last_change;             /* when `free_cores` last changed, or a stall was seen */
    uint64_t retry_delay;  /* the time without a stall after which `free_cores` is raised */
    unsigned slow_kernels; /* recent slow kernels, minus recent fast ones */
};

/* Begins a run. `width` must be zeroed, or left from the previous run. If that run was recent, its
 * estimate of the free cores is kept. */
void width_begin(struct width *width, size_t depth, size_t cores, size_t chunk_bytes, uint64_t now);

/* Updates `slots` after a chunk has been computed. `device_time` is the total that the device and
 * the calls of the stage have taken in this run. */
void width_adapt(struct width *width, uint64_t device_time, uint64_t now);

bool width_has_slow_kernel(const struct width *width);

/* How many slots can copy at once. */
static inline size_t width_copiers(const struct width *width)
{
    return min_size(width->slots, width->cores);
}

#endif
