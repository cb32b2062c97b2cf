/* A jemalloc arena that packs small buffers into extents. */
#ifndef POOL_BACKING_ARENA_H
#define POOL_BACKING_ARENA_H

#include "pool/backing/extent.h"

struct arena;

/* Creates an arena that allocates its memory from `extents`. Hold the lock that protects `extents`
 * (the pool lock) around all the calls below, because jemalloc's hooks change them. */
ferry_status arena_create(struct extents *extents, struct arena **arena);

/* Whether a buffer of this size and alignment comes from the arena, where it shares pages with
 * others. jemalloc would give a larger buffer an extent of its own, padded by a page and up to a
 * quarter too large. So the pool allocates those extents itself, and 64 buffers of 1 MiB fit in 64
 * MiB. */
static inline bool arena_packs(size_t bytes, size_t align)
{
    return align <= 4 * KIB && round_up(bytes, align) <= 14 * KIB;
}

/* Returns NULL if the extents have no room. */
char *arena_alloc(struct arena *arena, size_t bytes, size_t align);

/* Frees a buffer, and also its extent if no other buffer is left there. */
void arena_free(struct arena *arena, char *address);
void arena_destroy(struct arena *arena);

#endif
