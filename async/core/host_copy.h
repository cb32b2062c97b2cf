/* Copies by the host's CPU: the choice of threads, and of normal or streaming stores. The engine
 * lock may be held only for a copy of at most TINY_COPY bytes. */
#ifndef ASYNC_CORE_HOST_COPY_H
#define ASYNC_CORE_HOST_COPY_H

#include "async/core/command.h"

/* A copy of up to this size costs less than handing it to another thread, so it is done at once. */
#define TINY_COPY (16 * KIB)

/* Returns whether a destination of this size will have left the caches before anyone reads it. If
 * so, all of it is best written with streaming stores. */
static inline bool is_beyond_caches(uint64_t bytes)
{
    return bytes >= 16 * MIB;
}

/* Copies `bytes`; the two sides may overlap. A large copy is shared among threads, because one
 * thread saturates neither the memory bus nor a device's link. It fails only if a side is
 * remote. */
ferry_status copy_bytes(struct mem_ref to, struct mem_ref from, size_t bytes, bool streaming);

/* Runs a COMMAND_COPY of any shape, in the same way as copy_bytes(). */
ferry_status copy_command(const struct command *command);

/* Zeroes host-visible memory. A large range is shared among threads. */
void copy_zeros(char *to, size_t bytes);

/* Fits the first-level cache, and any thread's stack. */
#define FILL_BLOCK (16 * KIB)

/* Repeats a fill's pattern in `block`, and returns how many bytes it wrote. */
size_t copy_pattern_block(const struct fill *fill, char block[FILL_BLOCK]);

#endif
