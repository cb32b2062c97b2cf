/* Pool memory that one launch borrows for its host ranges. Nothing here needs the lock.
 *
 * It is a single buffer, so two launches can never each hold half of what both need.
 */
#ifndef ASYNC_OPS_SCRATCH_H
#define ASYNC_OPS_SCRATCH_H

#include "async/core/arg.h"
#include "pool/pool.h"

struct scratch_arg {
    struct arg arg;   /* a range or a value */
    size_t parameter; /* which of the kernel's it is */

    /* Set by scratch_alloc(). */
    size_t offset;     /* in the loan */
    bool is_outermost; /* it lies in no other's copy */
};

/* Lays the borrowers out and allocates for them. The caller frees it without blocking first. */
ferry_status scratch_alloc(ferry_pool *pool, struct scratch_arg *scratch_args, size_t count,
                           struct buffer **scratch);

#endif
