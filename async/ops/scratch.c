/* The layout of a launch's scratch buffer. A range that lies inside another shares its device
 * copy. */
#include "async/ops/scratch.h"

#include "pool/base/error.h"
#include "pool/redzone.h"

/* Only ranges share a copy. A ferry_value() has its own, because its bytes are read at a different
 * time. */
static bool contains(const struct arg *outer, const struct arg *inner)
{
    return outer->kind == ARG_RANGE && inner->kind == ARG_RANGE &&
           range_fits((uintptr_t)inner->host - (uintptr_t)outer->host, inner->bytes, outer->bytes);
}

/* Returns the index of the largest range that contains range `inner`, which may be `inner` itself.
 * Of equal ranges, it returns the first. */
static size_t outermost(const struct scratch_arg *scratch_args, size_t count, size_t inner)
{
    size_t best = inner;
    for (size_t i = 0; i < count; i++) {
        const struct arg *arg = &scratch_args[i].arg;
        if (contains(arg, &scratch_args[best].arg) &&
            (arg->bytes > scratch_args[best].arg.bytes || i < best))
            best = i;
    }
    return best;
}

/* Refuses two ranges that have separate device copies and are downloaded to the same host bytes. */
static ferry_status check_downloads(const struct scratch_arg *scratch_args, const size_t *outer,
                                    size_t count)
{
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < i; j++) {
            const struct arg *a = &scratch_args[j].arg, *b = &scratch_args[i].arg;
            if (outer[i] != outer[j] && a->directions & b->directions & TO_HOST &&
                ranges_overlap((uintptr_t)a->host + a->offset, a->copied_bytes,
                               (uintptr_t)b->host + b->offset, b->copied_bytes))
                return fail(
                    FERRY_OVERLAP,
                    "%zu bytes at %p and %zu bytes at %p overlap in part, and both are copied "
                    "back; also pass a range that holds both",
                    a->bytes, (void *)a->host, b->bytes, (void *)b->host);
        }
    return FERRY_OK;
}

/* Gives offsets to the outermost range `which` and to the ranges inside it, from `*end` on, and
 * advances `*end`. The outermost range may start `skew` bytes after an aligned offset, so that the
 * range that asks for the most alignment gets it. */
static ferry_status lay_out(struct scratch_arg *scratch_args, const size_t *outer, size_t count,
                            size_t which, size_t *end)
{
    const char *start = scratch_args[which].arg.host;
    size_t align = 1, skew = 0;
    for (size_t i = 0; i < count; i++) /* ranges inside keep the alignment that their types need */
        if (outer[i] == which && scratch_args[i].arg.host != start)
            skew = (uintptr_t)start % _Alignof(max_align_t);
    for (size_t i = 0; i < count; i++)
        if (outer[i] == which && scratch_args[i].arg.align > align) {
            align = scratch_args[i].arg.align;
            skew = (size_t)(start - scratch_args[i].arg.host) & (align - 1);
        }
    size_t offset = round_up(*end, max_size(align, CACHE_LINE)) + skew;
    if (!range_fits(offset, scratch_args[which].arg.bytes, PTRDIFF_MAX))
        return fail(FERRY_NO_MEMORY, "its ranges are together larger than any memory");
    *end = offset + scratch_args[which].arg.bytes;

    for (size_t i = 0; i < count; i++) {
        const struct arg *arg = &scratch_args[i].arg;
        if (outer[i] != which)
            continue;
        scratch_args[i].offset = offset + (size_t)(arg->host - start);
        if (arg->align > 0 && scratch_args[i].offset % arg->align != 0)
            return fail(FERRY_INVALID,
                        "the range at %p cannot be aligned to %zu, as it shares a copy with a "
                        "range that is aligned differently",
                        (void *)arg->host, arg->align);
    }
    return FERRY_OK;
}

ferry_status scratch_alloc(ferry_pool *pool, struct scratch_arg *scratch_args, size_t count,
                           struct buffer **scratch)
{
    size_t outer[MAX_PARAMETERS], bytes = 0, align = 0;
    for (size_t i = 0; i < count; i++) {
        outer[i] = outermost(scratch_args, count, i);
        scratch_args[i].is_outermost = outer[i] == i;
        align = max_size(align, scratch_args[i].arg.align);
    }
    ferry_status status = check_downloads(scratch_args, outer, count);
    for (size_t i = 0, gap = 0; status == FERRY_OK && i < count; i++) {
        if (!scratch_args[i].is_outermost)
            continue;
        bytes += gap;
        status = lay_out(scratch_args, outer, count, i, &bytes);
        gap = pool->check ? 2 * REDZONE_BYTES : 0; /* each range has its own redzones */
    }
    if (status == FERRY_OK)
        status = pool_alloc(pool, bytes, align, OWNED_AS_SCRATCH, scratch);
    for (size_t i = 0; status == FERRY_OK && pool->check && i < count; i++)
        if (scratch_args[i].is_outermost)
            redzone_add_inner(*scratch, scratch_args[i].offset, scratch_args[i].arg.bytes);
    return status;
}
