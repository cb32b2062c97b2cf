/* Canaries and poison, or a block of the heap in a buffer's place. */
#include "pool/redzone.h"

#include "pool/base/error.h"
#include "pool/base/sanitizer.h"
#include "pool/owner.h"
#include "pool/pool.h"

#include <stdlib.h>
#include <string.h>

enum {
    FRESH = 0xff, /* NaN as a float or a double */
    FREED = 0xdd,
    CANARY = 0xc1 /* in no UTF-8 text; and -24.2 as a float, which adding 1 changes */
};

/* Of memory that the host cannot touch, this much is moved at a time. */
#define BLOCK (256 * KIB)

/* Which keeps the buffer's alignment. */
static size_t lead(size_t align)
{
    return max_size(align, REDZONE_BYTES);
}

size_t redzone_span(const ferry_pool *pool, size_t bytes, size_t align)
{
    size_t span = lead(align) + bytes + REDZONE_BYTES;
    return pool->check == CHECK_REDZONES && bytes > 0 && span <= pool->provider->max_buffer ? span
                                                                                            : bytes;
}

bool redzone_attach(struct buffer *buffer, size_t align)
{
    if (buffer->pool->check == CHECK_HEAP && buffer->bytes > 0) {
        if (posix_memalign(&buffer->heap, align, buffer->bytes) != 0) {
            (void)fail_heap();
            return false;
        }
        buffer->start.at = buffer->heap;
    } else if (redzone_span(buffer->pool, buffer->bytes, align) > buffer->bytes) {
        buffer->start.at += lead(align);
        buffer->has_redzones = true;
    }
    return true;
}

/* ---- Runs of one byte, on any device ---- */

static struct mem_ref place_at(const struct buffer *buffer, ptrdiff_t offset)
{
    return (struct mem_ref){buffer->start.region, buffer->start.at + offset};
}

static bool paint(const struct buffer *buffer, ptrdiff_t offset, size_t bytes, int value)
{
    struct mem_ref ref = place_at(buffer, offset);
    if (!ref.region->remote) {
        memset(ref.at, value, bytes);
        return true;
    }
    char *block = malloc(min_size(bytes, BLOCK));
    bool painted = block;
    if (block)
        memset(block, value, min_size(bytes, BLOCK));
    for (size_t done = 0; painted && done < bytes; done += BLOCK)
        painted = mem_ref_copy_sync(mem_ref_after(ref, done), block, min_size(bytes - done, BLOCK),
                                    true) == FERRY_OK;
    free(block);
    return painted;
}

/* Widens the damage, which is `found` already or not, to the bytes that are not `value`. */
static bool scan(const char *at, ptrdiff_t offset, size_t bytes, int value, bool found,
                 struct damage *damage)
{
    if (*at == (char)value && memcmp(at, at + 1, bytes - 1) == 0)
        return found;
    for (size_t i = 0; i < bytes; i++) {
        if (at[i] == (char)value)
            continue;
        damage->last = offset + (ptrdiff_t)i;
        damage->first = found ? damage->first : damage->last;
        found = true;
    }
    return found;
}

/* What cannot be read, as on a lost device, counts as unchanged. */
static bool has_changed(const struct buffer *buffer, ptrdiff_t offset, size_t bytes, int value,
                        struct damage *damage)
{
    struct mem_ref ref = place_at(buffer, offset);
    if (!ref.region->remote)
        return scan(ref.at, offset, bytes, value, false, damage);
    bool found = false;
    char *block = malloc(min_size(bytes, BLOCK));
    for (size_t done = 0, part; block && done < bytes; done += part) {
        part = min_size(bytes - done, BLOCK);
        if (mem_ref_copy_sync(mem_ref_after(ref, done), block, part, false) != FERRY_OK)
            break;
        found = scan(block, offset + (ptrdiff_t)done, part, value, found, damage);
    }
    free(block);
    return found;
}

/* ---- A buffer's life ---- */

static void paint_canaries(struct buffer *buffer, size_t offset, size_t bytes)
{
    buffer->has_redzones =
        paint(buffer, (ptrdiff_t)(offset - REDZONE_BYTES), REDZONE_BYTES, CANARY) &&
        paint(buffer, (ptrdiff_t)(offset + bytes), REDZONE_BYTES, CANARY);
}

void redzone_arm(struct buffer *buffer)
{
    if (!buffer->has_redzones)
        return;
    paint(buffer, 0, buffer->bytes, FRESH);
    paint_canaries(buffer, 0, buffer->bytes);
}

void redzone_add_inner(struct buffer *buffer, size_t offset, size_t bytes)
{
    if (buffer->has_redzones) {
        paint_canaries(buffer, offset, bytes);
    } else if (buffer->heap) {
        size_t before = min_size(offset, REDZONE_BYTES), end = offset + bytes;
        sanitizer_poison(buffer->start.at + offset - before, before);
        sanitizer_poison(buffer->start.at + end, min_size(buffer->bytes - end, REDZONE_BYTES));
    }
}

bool redzone_find_damage(const struct buffer *buffer, size_t offset, size_t bytes,
                         struct damage *damage)
{
    const ptrdiff_t sides[] = {(ptrdiff_t)(offset - REDZONE_BYTES), (ptrdiff_t)(offset + bytes)};
    bool found = false;
    for (size_t i = 0; buffer->has_redzones && i < COUNT_OF(sides); i++) {
        if (!has_changed(buffer, sides[i], REDZONE_BYTES, CANARY, damage))
            continue;
        paint(buffer, sides[i], REDZONE_BYTES, CANARY);
        damage->first -= (ptrdiff_t)offset;
        damage->last -= (ptrdiff_t)offset;
        found = true;
    }
    return found;
}

static void print_damage(const struct buffer *buffer, const char *how, struct damage damage)
{
    buffer->pool->print(
        "ferry: a buffer of %zu bytes on %s (%s) was written %s, at bytes %td to %td\n",
        buffer->bytes, buffer->pool->provider->name, owner_name(buffer).text, how, damage.first,
        damage.last);
}

void redzone_poison_freed(struct buffer *buffer)
{
    struct damage damage;
    if (redzone_find_damage(buffer, 0, buffer->bytes, &damage))
        print_damage(buffer, damage_side(damage), damage);
    buffer->has_redzones = buffer->has_redzones && paint(buffer, 0, buffer->bytes, FREED);
}

void redzone_check_freed(struct buffer *buffer)
{
    struct damage damage;
    if (buffer->has_redzones && has_changed(buffer, 0, buffer->bytes, FREED, &damage))
        print_damage(buffer, "after it was freed", damage);
}
