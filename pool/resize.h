/* Changes a pool's size: allocates and warms the reserve, grows the pool, and returns memory to the
 * provider.
 *
 * The provider is called with the pool lock dropped, so that other threads can allocate and free
 * meanwhile. `resizing` or `warming` is set during the call, so that no other thread changes the
 * regions.
 */
#ifndef POOL_RESIZE_H
#define POOL_RESIZE_H

#include "pool/pool.h"

/* Allocates a region of the reserve or warms a slice of it, and sets `*more` to whether anything is
 * left to do. Several threads may call this at once. It takes the pool lock itself; the functions
 * below are called with the pool lock held. */
ferry_status pool_warm_step(ferry_pool *pool, bool *more);

/* Whether the limit allows a new region of `bytes`, if unused memory is first returned to the
 * provider. */
bool pool_can_grow(ferry_pool *pool, size_t bytes);

/* Adds a region of the reserve if any is still to be allocated, or else a warm region of at least
 * `bytes`. pool_can_grow() must be true, and no other resize may be in progress. */
ferry_status pool_grow(ferry_pool *pool, size_t bytes);

/* Returns free memory to the provider until the pool has `keep` bytes, or as near as it can get. */
void pool_shrink(ferry_pool *pool, size_t keep);

#endif
