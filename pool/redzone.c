/* Writes and checks redzones and poison, or substitutes a heap block for a buffer's memory. */
#include "pool/redzone.h"

#include "pool/base/error.h"
#include "pool/base/sanitizer.h"
#include "pool/owner.h"
#include "pool/pool.h"

#include <stdlib.h>
#include <string.h>

enum {
    NEW_POISON = 0xff, /* NaN as a float or a double */
    FREED_POISON = 0xdd,
    REDZONE_VALUE = 0xc1 /* never occurs in UTF-8; as a float it is -24.2, so adding 1 changes it */
};

/* Memory that the host cannot touch is copied in blocks of this size. */
#define BLOCK (256 * KIB)

/* Returns the padding before a buffer: its redzone, enlarged to keep the buffer aligned. */
static size_t leading_bytes(size_t align)
{
    return max_size(align, REDZONE_BYTES);
}

size_t redzone_padded_size(const ferry_pool *pool, size_t bytes, size_t align)
{
    size_t padded = leading_bytes(align) + bytes + REDZONE_BYTES;
    return pool->check == CHECK_REDZONES && bytes > 0 && padded <= pool->provider->max_buffer
               ? padded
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
    } else if (redzone_padded_size(buffer->pool, buffer->bytes, align) > buffer->bytes) {
        buffer->start.at += leading_bytes(align);
        buffer->has_redzones = true;
    }
    return true;
}

/* ---- Filling and checking a range, on any device ---- */

static struct mem_ref mem_ref_at(const struct buffer *buffer, ptrdiff_t offset)
{
    return (struct mem_ref){buffer->start.region, buffer->start.at + offset};
}

static bool fill(const struct buffer *buffer, ptrdiff_t offset, size_t bytes, int value)
{
    struct mem_ref ref = mem_ref_at(buffer, offset);
    if (!ref.region->remote) {
        memset(ref.at, value, bytes);
        return true;
    }
    char *block = malloc(min_size(bytes, BLOCK));
    bool filled = block;
    if (block)
        memset(block, value, min_size(bytes, BLOCK));
    for (size_t done = 0; filled && done < bytes; done += BLOCK)
        filled = mem_ref_copy_sync(mem_ref_after(ref, done), block, min_size(bytes - done, BLOCK),
                                   true) == FERRY_OK;
    free(block);
    return filled;
}

/* Extends `*damage` to cover the bytes that are not `value`. `found` says whether `*damage` is
 * already set. Returns whether it is set afterwards. */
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

/* Whether any byte of the range is not `value`. Bytes that cannot be read, as on a lost device,
 * count as unchanged. */
static bool has_changed(const struct buffer *buffer, ptrdiff_t offset, size_t bytes, int value,
                        struct damage *damage)
{
    struct mem_ref ref = mem_ref_at(buffer, offset);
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

/* ---- From allocation to reuse ---- */

static void fill_redzones(struct buffer *buffer, size_t offset, size_t bytes)
{
    buffer->has_redzones =
        fill(buffer, (ptrdiff_t)(offset - REDZONE_BYTES), REDZONE_BYTES, REDZONE_VALUE) &&
        fill(buffer, (ptrdiff_t)(offset + bytes), REDZONE_BYTES, REDZONE_VALUE);
}

void redzone_arm(struct buffer *buffer)
{
    if (!buffer->has_redzones)
        return;
    fill(buffer, 0, buffer->bytes, NEW_POISON);
    fill_redzones(buffer, 0, buffer->bytes);
}

void redzone_add_inner(struct buffer *buffer, size_t offset, size_t bytes)
{
    if (buffer->has_redzones) {
        fill_redzones(buffer, offset, bytes);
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
        if (!has_changed(buffer, sides[i], REDZONE_BYTES, REDZONE_VALUE, damage))
            continue;
        fill(buffer, sides[i], REDZONE_BYTES, REDZONE_VALUE);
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
    buffer->has_redzones = buffer->has_redzones && fill(buffer, 0, buffer->bytes, FREED_POISON);
}

void redzone_check_freed(struct buffer *buffer)
{
    struct damage damage;
    if (buffer->has_redzones && has_changed(buffer, 0, buffer->bytes, FREED_POISON, &damage))
        print_damage(buffer, "after it was freed", damage);
}
