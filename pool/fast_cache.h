/* A few buffers that were just freed idle, for an allocation of the same size to take straight
 * back. Such a pair passes by the pool's lock and its lists, which is most of its cost.
 *
 * The pool still counts a buffer here as held. So it clears the shelf before it looks at its own
 * figures, and taking one back can pass neither its limit nor its peak.
 */
#ifndef POOL_FAST_CACHE_H
#define POOL_FAST_CACHE_H

#include "pool/buffer.h"

#include <limits.h>
#include <sched.h>
#include <time.h>

#define FAST_CACHE_BUFFERS 8
#define FAST_CACHE_YIELDS 16

/* Zero is an empty one. */
struct fast_cache {
    atomic_bool taken; /* for all below, and for a few instructions */
    unsigned closers;  /* while there are any, each free must take the pool's lock */
    size_t count;
    struct buffer *buffers[FAST_CACHE_BUFFERS];
};

static inline bool fast_cache_try_lock(struct fast_cache *fast_cache)
{
    /* Pairs with fast_cache_unlock(). */
    return !atomic_exchange_explicit(&fast_cache->taken, true, memory_order_acquire);
}

/* It sleeps in the end, since a real-time thread yields to no holder of a lower priority. */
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
    atomic_store_explicit(&fast_cache->taken, false, memory_order_release);
}

/* Nothing is put on it until each close has been matched by a reopening. */
static inline void fast_cache_set_closed(struct fast_cache *fast_cache, bool closed)
{
    fast_cache_lock(fast_cache);
    fast_cache->closers += closed ? 1 : UINT_MAX;
    fast_cache_unlock(fast_cache);
}

/* False if it is full or closed, or another thread is at it. */
static inline bool fast_cache_put(struct fast_cache *fast_cache, struct buffer *buffer)
{
    if (!fast_cache_try_lock(fast_cache))
        return false;
    bool room = fast_cache->count < FAST_CACHE_BUFFERS && fast_cache->closers == 0;
    if (room)
        fast_cache->buffers[fast_cache->count++] = buffer;
    fast_cache_unlock(fast_cache);
    return room;
}

/* NULL if none fits, or another thread is at it. */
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

/* Moves all to `buffers`, and returns how many. */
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
