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

#define SHELF_BUFFERS 8
#define SHELF_YIELDS 16

/* Zero is an empty one. */
struct shelf {
    atomic_bool taken; /* for all below, and for a few instructions */
    unsigned closers;  /* while there are any, each free must take the pool's lock */
    size_t count;
    struct buffer *buffers[SHELF_BUFFERS];
};

static inline bool shelf_try_lock(struct shelf *shelf)
{
    /* Pairs with shelf_unlock(). */
    return !atomic_exchange_explicit(&shelf->taken, true, memory_order_acquire);
}

/* It sleeps in the end, since a real-time thread yields to no holder of a lower priority. */
static inline void shelf_lock(struct shelf *shelf)
{
    for (unsigned tries = 0; !shelf_try_lock(shelf); tries++)
        if (tries < SHELF_YIELDS)
            sched_yield();
        else
            nanosleep(&(struct timespec){.tv_nsec = 20000}, NULL);
}

static inline void shelf_unlock(struct shelf *shelf)
{
    atomic_store_explicit(&shelf->taken, false, memory_order_release);
}

/* Nothing is put on it until each close has been matched by a reopening. */
static inline void shelf_set_closed(struct shelf *shelf, bool closed)
{
    shelf_lock(shelf);
    shelf->closers += closed ? 1 : UINT_MAX;
    shelf_unlock(shelf);
}

/* False if it is full or closed, or another thread is at it. */
static inline bool shelf_put(struct shelf *shelf, struct buffer *buffer)
{
    if (!shelf_try_lock(shelf))
        return false;
    bool room = shelf->count < SHELF_BUFFERS && shelf->closers == 0;
    if (room)
        shelf->buffers[shelf->count++] = buffer;
    shelf_unlock(shelf);
    return room;
}

/* NULL if none fits, or another thread is at it. */
static inline struct buffer *shelf_take(struct shelf *shelf, size_t bytes, size_t align)
{
    if (!shelf_try_lock(shelf))
        return NULL;
    struct buffer *found = NULL;
    for (size_t i = shelf->count; !found && i-- > 0;)
        if (buffer_fits(shelf->buffers[i], bytes, align)) {
            found = shelf->buffers[i];
            shelf->buffers[i] = shelf->buffers[--shelf->count];
        }
    shelf_unlock(shelf);
    return found;
}

/* Moves all to `buffers`, and returns how many. */
static inline size_t shelf_take_all(struct shelf *shelf, struct buffer *buffers[SHELF_BUFFERS])
{
    shelf_lock(shelf);
    size_t count = shelf->count;
    for (size_t i = 0; i < count; i++)
        buffers[i] = shelf->buffers[i];
    shelf->count = 0;
    shelf_unlock(shelf);
    return count;
}

#endif
