/* What shows the misuse of a buffer, which a pool would otherwise hide.
 *
 * All but the first two may wait for the device, so they are called with no lock held. They leave
 * alone a buffer that has no guard.
 */
#ifndef POOL_REDZONE_H
#define POOL_REDZONE_H

#include "pool/buffer.h"

/* The canary on each side of a buffer. */
#define REDZONE_BYTES ((size_t)256)

/* How much of a pool a buffer takes with its guard. */
size_t redzone_span(const ferry_pool *pool, size_t bytes, size_t align);

/* Moves the start of a buffer that has just been given that span. False, with the error set, if the
 * host is out of memory. */
bool redzone_attach(struct buffer *buffer, size_t align);

/* Writes a new buffer's canaries and poison. If that fails, it goes without. */
void redzone_arm(struct buffer *buffer);

/* Guards a range inside a buffer as if it were one. REDZONE_BYTES on each side of it are unused. */
void redzone_add_inner(struct buffer *buffer, size_t offset, size_t bytes);

/* As an offset from the start of what was guarded. */
struct damage {
    ptrdiff_t first, last;
};

/* Whether a canary of a range has changed. It is mended, so that each fault is told once. */
bool redzone_find_damage(const struct buffer *buffer, size_t offset, size_t bytes,
                         struct damage *damage);

static inline const char *damage_side(struct damage damage)
{
    return damage.first < 0 ? "before the start" : "past the end";
}

/* For a freed buffer that no work names, and before its bytes are reused. Each prints what it
 * finds. */
void redzone_poison_freed(struct buffer *buffer);
void redzone_check_freed(struct buffer *buffer);

#endif
