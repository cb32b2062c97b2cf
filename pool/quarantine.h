/* The quarantine holds freed buffers that have redzones, filled with poison, before their memory is
 * reused. A use after free then touches poison, not another buffer's data. The pool lock protects
 * all of it. */
#ifndef POOL_QUARANTINE_H
#define POOL_QUARANTINE_H

#include "pool/buffer.h"

#define QUARANTINE_BYTES (16 * MIB)

struct quarantine {
    struct buffer_list arrived;  /* not yet poisoned */
    struct buffer_list poisoned; /* oldest first */
    size_t bytes;                /* the total of `poisoned`, with redzones */
    bool busy; /* a thread is in quarantine_process(), and may have dropped the lock */
};

static inline bool quarantine_is_empty(const struct quarantine *quarantine)
{
    return !quarantine->busy && TAILQ_EMPTY(&quarantine->arrived) &&
           TAILQ_EMPTY(&quarantine->poisoned);
}

/* Poisons the buffers that have arrived. Then checks and reclaims the oldest, for as long as at
 * least `keep` bytes would remain. Drops the pool lock meanwhile, and may wait for the device. */
void quarantine_process(ferry_pool *pool, size_t keep);

#endif
