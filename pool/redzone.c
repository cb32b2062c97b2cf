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
    return max_size(align, GUARD_BYTES);
}

size_t guard_span(const ferry_pool *pool, size_t bytes, size_t align)
{
    size_t span = lead(align) + bytes + GUARD_BYTES;
    return pool->guard == GUARD_CANARIES && bytes > 0 && span <= pool->source->max_buffer ? span
                                                                                          : bytes;
}

bool guard_attach(struct buffer *buffer, size_t align)
{
    if (buffer->pool->guard == GUARD_HEAP && buffer->bytes > 0) {
        if (posix_memalign(&buffer->heap, align, buffer->bytes) != 0) {
            (void)fail_heap();
            return false;
        }
        buffer->start.at = buffer->heap;
    } else if (guard_span(buffer->pool, buffer->bytes, align) > buffer->bytes) {
        buffer->start.at += lead(align);
        buffer->has_canaries = true;
    }
    return true;
}

/* ---- Runs of one byte, on any device ---- */

static struct place place_at(const struct buffer *buffer, ptrdiff_t offset)
{
    return (struct place){buffer->start.region, buffer->start.at + offset};
}

static bool paint(const struct buffer *buffer, ptrdiff_t offset, size_t bytes, int value)
{
    struct place place = place_at(buffer, offset);
    if (!place.region->remote) {
        memset(place.at, value, bytes);
        return true;
    }
    char *block = malloc(min_size(bytes, BLOCK));
    bool painted = block;
    if (block)
        memset(block, value, min_size(bytes, BLOCK));
    for (size_t done = 0; painted && done < bytes; done += BLOCK)
        painted = place_reach(place_after(place, done), block, min_size(bytes - done, BLOCK),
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
    struct place place = place_at(buffer, offset);
    if (!place.region->remote)
        return scan(place.at, offset, bytes, value, false, damage);
    bool found = false;
    char *block = malloc(min_size(bytes, BLOCK));
    for (size_t done = 0, part; block && done < bytes; done += part) {
        part = min_size(bytes - done, BLOCK);
        if (place_reach(place_after(place, done), block, part, false) != FERRY_OK)
            break;
        found = scan(block, offset + (ptrdiff_t)done, part, value, found, damage);
    }
    free(block);
    return found;
}

/* ---- A buffer's life ---- */

static void paint_canaries(struct buffer *buffer, size_t offset, size_t bytes)
{
    buffer->has_canaries = paint(buffer, (ptrdiff_t)(offset - GUARD_BYTES), GUARD_BYTES, CANARY) &&
                           paint(buffer, (ptrdiff_t)(offset + bytes), GUARD_BYTES, CANARY);
}

void guard_arm(struct buffer *buffer)
{
    if (!buffer->has_canaries)
        return;
    paint(buffer, 0, buffer->bytes, FRESH);
    paint_canaries(buffer, 0, buffer->bytes);
}

void guard_fence(struct buffer *buffer, size_t offset, size_t bytes)
{
    if (buffer->has_canaries) {
        paint_canaries(buffer, offset, bytes);
    } else if (buffer->heap) {
        size_t before = min_size(offset, GUARD_BYTES), end = offset + bytes;
        tools_forbid(buffer->start.at + offset - before, before);
        tools_forbid(buffer->start.at + end, min_size(buffer->bytes - end, GUARD_BYTES));
    }
}

bool guard_find_damage(const struct buffer *buffer, size_t offset, size_t bytes,
                       struct damage *damage)
{
    const ptrdiff_t sides[] = {(ptrdiff_t)(offset - GUARD_BYTES), (ptrdiff_t)(offset + bytes)};
    bool found = false;
    for (size_t i = 0; buffer->has_canaries && i < COUNT_OF(sides); i++) {
        if (!has_changed(buffer, sides[i], GUARD_BYTES, CANARY, damage))
            continue;
        paint(buffer, sides[i], GUARD_BYTES, CANARY);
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
        buffer->bytes, buffer->pool->source->name, holder_name(buffer).text, how, damage.first,
        damage.last);
}

void guard_poison_freed(struct buffer *buffer)
{
    struct damage damage;
    if (guard_find_damage(buffer, 0, buffer->bytes, &damage))
        print_damage(buffer, damage_side(damage), damage);
    buffer->has_canaries = buffer->has_canaries && paint(buffer, 0, buffer->bytes, FREED);
}

void guard_check_freed(struct buffer *buffer)
{
    struct damage damage;
    if (buffer->has_canaries && has_changed(buffer, 0, buffer->bytes, FREED, &damage))
        print_damage(buffer, "after it was freed", damage);
}
