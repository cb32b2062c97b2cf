/* Moves by the CPU: on which threads, and with which stores. Only a move of a few KiB may be made
 * with the lock held. */
#ifndef ASYNC_CORE_HOST_COPY_H
#define ASYNC_CORE_HOST_COPY_H

#include "async/core/command.h"

/* A copy this small costs less than handing it to another thread, so it is done on the spot. */
#define TINY_COPY (16 * KIB)

/* Whether a destination of this size will have left the caches before anyone reads it, so that
 * all its parts are best written with streaming stores. */
static inline bool is_beyond_caches(uint64_t bytes)
{
    return bytes >= 16 * MIB;
}

/* A large copy is shared among threads, as one fills neither memory's bus nor a device's link. The
 * two sides may overlap. It can fail only if one of them is remote. */
ferry_status copy_bytes(struct mem_ref to, struct mem_ref from, size_t bytes, bool streaming);

/* Does a COMMAND_COPY in that way. */
ferry_status copy_command(const struct command *command);

/* A large range is shared among threads too. */
void copy_zeros(char *to, size_t bytes);

/* Fits the first-level cache, and any thread's stack. */
#define FILL_BLOCK (16 * KIB)

/* Repeats a fill's pattern in a block, and returns how many bytes that made. */
size_t copy_pattern_block(const struct fill *fill, char block[FILL_BLOCK]);

#endif
