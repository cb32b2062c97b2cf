/* Scratch memory: what one launch takes from the pool for its ferry_value() arguments, and for its
 * host ranges that are not mapped. Called without the engine lock.
 *
 * It is a single buffer, so that two launches cannot deadlock by each holding half of what both
 * need.
 */
#ifndef ASYNC_OPS_SCRATCH_H
#define ASYNC_OPS_SCRATCH_H

#include "async/core/arg.h"
#include "pool/pool.h"

struct scratch_arg {
    struct arg arg;   /* a range or a value */
    size_t parameter; /* its index among the kernel's parameters */

    /* Set by scratch_alloc(). */
    size_t offset;     /* in the scratch buffer */
    bool is_outermost; /* it is not inside another range's device copy */
};

/* Lays out the scratch arguments, and allocates one buffer for them. The caller must not block
 * before it frees the buffer, because other allocations may be waiting for those bytes. */
ferry_status scratch_alloc(ferry_pool *pool, struct scratch_arg *scratch_args, size_t count,
                           struct buffer **scratch);

#endif
