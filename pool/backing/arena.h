/* A jemalloc arena that packs small buffers into extents. */
#ifndef POOL_BACKING_ARENA_H
#define POOL_BACKING_ARENA_H

#include "pool/backing/extent.h"

struct arena;

/* The caller locks `extents` around every later call, as jemalloc draws on them from within. */
ferry_status arena_create(struct extents *extents, struct arena **arena);

/* Whether such a buffer shares its pages with others. To any larger one jemalloc would give an
 * extent of its own, padded by a page and up to a quarter too large, so the pool takes those
 * extents itself: 64 buffers of 1 MiB then fit in 64 MiB. */
static inline bool arena_packs(size_t bytes, size_t align)
{
    return align <= 4 * KIB && round_up(bytes, align) <= 14 * KIB;
}

/* NULL if the extents have no room. */
char *arena_alloc(struct arena *arena, size_t bytes, size_t align);

/* An extent goes back as soon as its last buffer does. */
void arena_free(struct arena *arena, char *address);
void arena_destroy(struct arena *arena);

#endif
