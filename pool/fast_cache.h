/* The fast cache: a few buffers that were just freed with no work pending on them, for an
 * allocation of the same size to take straight back. Such a free and allocation bypass the pool
 * lock and the pool's lists, which are most of their usual cost.
 *
 * The pool still counts a buffer in the fast cache as held, so taking one back cannot exceed the
 * pool's limit or raise its peak. The pool empties the fast cache before it reads its own counts.
 */
#ifndef POOL_FAST_CACHE_H
#define POOL_FAST_CACHE_H

#include "pool/buffer.h"

#include <limits.h>
#include <sched.h>
#include <time.h>

#define FAST_CACHE_BUFFERS 8
#define FAST_CACHE_YIELDS 16

/* A zeroed struct is an empty cache. */
struct fast_cache {
    atomic_bool locked;   /* a spin lock for the fields below, held for a few instructions */
    unsigned close_count; /* while this is not 0, every free must take the pool lock */
    size_t count;
    struct buffer *buffers[FAST_CACHE_BUFFERS];
};

static inline bool fast_cache_try_lock(struct fast_cache *fast_cache)
{
    /* Pairs with fast_cache_unlock(). */
    return !atomic_exchange_explicit(&fast_cache->locked, true, memory_order_acquire);
}

/* After some yields this sleeps, because a real-time thread's yield never lets a lock holder of
 * lower priority run. */
static inline void fast_cache_lock(struct fast_cache *fast_cache)
{
    for (unsigned tries = 0; !fast_cache_try_lock(fast_cache); tries++)
        if (tries < FAST_CACHE_YIELDS)
            sched_yield();
        else
            nanosleep(&(struct timespec){.tv_nsec = 20000}, NULL);
}

static inline void fast_cache_unlock(struct fast_cache *fast_cache)
{
    atomic_store_explicit(&fast_cache->locked, false, memory_order_release);
}

/* Closes or reopens the cache. It accepts no buffers until every close has been matched by a
 * reopening. */
static inline void fast_cache_set_closed(struct fast_cache *fast_cache, bool closed)
{
    fast_cache_lock(fast_cache);
    fast_cache->close_count += closed ? 1 : UINT_MAX;
    fast_cache_unlock(fast_cache);
}

/* Returns false if the cache is full, closed, or locked by another thread. */
static inline bool fast_cache_put(struct fast_cache *fast_cache, struct buffer *buffer)
{
    if (!fast_cache_try_lock(fast_cache))
        return false;
    bool room = fast_cache->count < FAST_CACHE_BUFFERS && fast_cache->close_count == 0;
    if (room)
        fast_cache->buffers[fast_cache->count++] = buffer;
    fast_cache_unlock(fast_cache);
    return room;
}

/* Returns NULL if no buffer fits, or if another thread has the cache locked. */
static inline struct buffer *fast_cache_take(struct fast_cache *fast_cache, size_t bytes,
                                             size_t align)
{
    if (!fast_cache_try_lock(fast_cache))
        return NULL;
    struct buffer *found = NULL;
    for (size_t i = fast_cache->count; !found && i-- > 0;)
        if (buffer_fits(fast_cache->buffers[i], bytes, align)) {
            found = fast_cache->buffers[i];
            fast_cache->buffers[i] = fast_cache->buffers[--fast_cache->count];
        }
    fast_cache_unlock(fast_cache);
    return found;
}

/* Empties the cache into `buffers`, and returns how many there were. */
static inline size_t fast_cache_take_all(struct fast_cache *fast_cache,
                                         struct buffer *buffers[FAST_CACHE_BUFFERS])
{
    fast_cache_lock(fast_cache);
    size_t count = fast_cache->count;
    for (size_t i = 0; i < count; i++)
        buffers[i] = fast_cache->buffers[i];
    fast_cache->count = 0;
    fast_cache_unlock(fast_cache);
    return count;
}

#endif
