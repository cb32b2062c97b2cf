/* The loops behind every bulk copy, one for each width of vector. Nothing here needs the lock.
 *
 * memcpy() will not do. On some CPUs it is three times slower when its two sides lie differently
 * in their pages, as a pool's memory and malloc()'s do. And it cannot know that a chunk is part of
 * a stream that is too large for the caches.
 */
#ifndef ASYNC_OS_VECTOR_COPY_H
#define ASYNC_OS_VECTOR_COPY_H

#include "pool/base/base.h"

/* Chooses the process's path: the one that $FERRY_COPY names, or else the best that the CPU has. */
ferry_status vector_copy_choose(void);
const char *vector_copy_path(void);

/* The two sides do not overlap. `streaming` stores go past the caches, which is faster if the
 * destination will not be read soon. */
void vector_copy(char *to, const char *from, size_t bytes, bool streaming);

/* A copy out of the caches, and a copy into them. One of no bytes needs no addresses. */
struct copy_pair {
    char *out_to, *in_to; /* `in_to` may be `out_from`; nothing else overlaps */
    const char *out_from, *in_from;
    size_t out_bytes, in_bytes;
};

/* `streaming` is for the copy out. Both are then made in one loop: a core waits for memory's reads
 * and for its writes separately, so that takes less time than one after the other. */
void vector_copy_pair(struct copy_pair pair, bool streaming);

#endif
