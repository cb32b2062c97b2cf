/* The loops behind every bulk copy. There is one code path for each vector width. Nothing here
 * needs the engine lock.
 *
 * memcpy() is not good enough. On some CPUs it is three times slower when the source and the
 * destination have different offsets within their pages, as a pool's memory and malloc()'s do. It
 * also cannot know that a chunk is part of a stream that is too large for the caches.
 */
#ifndef ASYNC_OS_VECTOR_COPY_H
#define ASYNC_OS_VECTOR_COPY_H

#include "pool/base/base.h"

/* Chooses the code path for the whole process: the one that $FERRY_COPY names, or else the best
 * that the CPU has. vector_copy_path() returns its name. */
ferry_status vector_copy_choose(void);
const char *vector_copy_path(void);

/* Copies between ranges that do not overlap. With `streaming`, the stores bypass the caches, which
 * is faster if the destination will not be read soon. */
void vector_copy(char *to, const char *from, size_t bytes, bool streaming);

/* Two copies to make together: "out" reads data that is in the caches, and "in" brings new data
 * into them. A copy of no bytes needs no addresses. */
struct copy_pair {
    char *out_to, *in_to; /* `in_to` may be `out_from`; nothing else overlaps */
    const char *out_from, *in_from;
    size_t out_bytes, in_bytes;
};

/* Makes both copies. `streaming` applies to the out copy. When it is set, both copies share one
 * loop. That is faster than one after the other, because a core can wait for reads from memory and
 * for writes to memory at the same time. */
void vector_copy_pair(struct copy_pair pair, bool streaming);

#endif
