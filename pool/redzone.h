/* Detects misuse of buffers, which a pool would otherwise hide. With CHECK_REDZONES, a buffer has a
 * redzone of known bytes on each side, and is filled with poison when it is new and when it is
 * freed. With CHECK_HEAP, it is a heap block, which a sanitizer checks.
 *
 * Except for redzone_padded_size() and redzone_attach(), these functions may wait for the device,
 * so call them with no lock held. They do nothing to a buffer that has neither kind of check.
 */
#ifndef POOL_REDZONE_H
#define POOL_REDZONE_H

#include "pool/buffer.h"

/* The size of the redzone on each side of a buffer. */
#define REDZONE_BYTES ((size_t)256)

/* Returns how many bytes of the pool a buffer needs, including its redzones. */
size_t redzone_padded_size(const ferry_pool *pool, size_t bytes, size_t align);

/* For a buffer that has just been given that many bytes: moves its start past the first redzone, or
 * to a new heap block. Returns false, with the error set, if the host is out of memory. */
bool redzone_attach(struct buffer *buffer, size_t align);

/* Fills a new buffer with poison and writes its redzones. If the redzones cannot be written, the
 * buffer goes unchecked. */
void redzone_arm(struct buffer *buffer);

/* Puts redzones around a range inside a buffer. The REDZONE_BYTES on each side of the range must be
 * unused. */
void redzone_add_inner(struct buffer *buffer, size_t offset, size_t bytes);

/* The first and last changed bytes, as offsets from the start of the checked range. */
struct damage {
    ptrdiff_t first, last;
};

/* Whether a redzone of the range has changed. Repairs the redzone, so that each fault is reported
 * once. */
bool redzone_find_damage(const struct buffer *buffer, size_t offset, size_t bytes,
                         struct damage *damage);

static inline const char *damage_side(struct damage damage)
{
    return damage.first < 0 ? "before the start" : "past the end";
}

/* Call redzone_poison_freed() once no work uses a freed buffer: it checks the redzones and poisons
 * the buffer. Call redzone_check_freed() before the memory is reused: it checks that poison. Both
 * print any damage that they find. */
void redzone_poison_freed(struct buffer *buffer);
void redzone_check_freed(struct buffer *buffer);

#endif
