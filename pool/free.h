/* A freed buffer's way back: held, then on the shelf or retiring, then cached, then vacant.
 * All of these need the pool's lock. */
#ifndef POOL_FREE_H
#define POOL_FREE_H

#include "pool/pool.h"

/* Counts a buffer as in use, or no longer. */
void pool_count(ferry_pool *pool, const struct buffer *buffer, bool held);

void pool_clear_fast_cache(ferry_pool *pool);

/* Caches the retiring buffers, up to the first whose work goes on. */
void pool_retire_oldest(ferry_pool *pool);

/* Retires the oldest buffer whose work does not wait for this thread, or drops the lock to wait
 * for it. */
ferry_status pool_await_pending_free(ferry_pool *pool, double timeout);

/* NULL if none fits. */
struct buffer *pool_take_cached(ferry_pool *pool, size_t bytes, size_t align);
void pool_shrink_cache(ferry_pool *pool, size_t count);

/* The last of a freed buffer, which is in no list. */
void pool_vacate(ferry_pool *pool, struct buffer *buffer);

/* Makes vacant all that can be without waiting. */
void pool_sweep(ferry_pool *pool);

#endif
