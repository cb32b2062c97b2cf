/* Best fit with coalescing, in logarithmic time. */
#include "pool/backing/extent.h"

#include <stdlib.h>

/* Highest address first, so that RB_NFIND gives the extent at or below an address. */
static int compare_address(const struct extent *a, const struct extent *b)
{
    return COMPARE((uintptr_t)b->start, (uintptr_t)a->start);
}

static int compare_size(const struct extent *a, const struct extent *b)
{
    return a->bytes != b->bytes ? COMPARE(a->bytes, b->bytes) : compare_address(b, a);
}

/* NOLINTBEGIN: not our code. */
TREE_FUNCTIONS(all_extents, extent, by_address, compare_address)
TREE_FUNCTIONS(vacant_extents, extent, by_size, compare_size)
/* NOLINTEND */

static void record_put(struct extents *extents, struct extent *record)
{
    record->next_spare = extents->spares;
    extents->spares = record;
}

/* Sets aside the two records that one change can need, so that it cannot fail halfway. */
static bool records_stock(struct extents *extents)
{
    while (!extents->spares || !extents->spares->next_spare) {
        struct extent *record = malloc(sizeof *record);
        if (!record)
            return false;
        record_put(extents, record);
    }
    return true;
}

static void add_vacant(struct extents *extents, struct region *region, char *start, size_t bytes)
{
    struct extent *extent = extents->spares;
    extents->spares = extent->next_spare;
    *extent = (struct extent){.region = region, .start = start, .bytes = bytes, .vacant = true};
    RB_INSERT(all_extents, &extents->all, extent);
    RB_INSERT(vacant_extents, &extents->vacant, extent);
}

static void remove_vacant(struct extents *extents, struct extent *extent)
{
    RB_REMOVE(vacant_extents, &extents->vacant, extent);
    RB_REMOVE(all_extents, &extents->all, extent);
    record_put(extents, extent);
}

struct extent *extent_at(struct extents *extents, char *address)
{
    return RB_NFIND(all_extents, &extents->all, &(struct extent){.start = address});
}

bool extents_add_region(struct extents *extents, struct region *region)
{
    if (!records_stock(extents))
        return false;
    add_vacant(extents, region, region->base, region->bytes);
    return true;
}

struct extent *extents_next_vacant(struct extents *extents, struct extent *larger)
{
    return larger ? RB_PREV(vacant_extents, &extents->vacant, larger)
                  : RB_MAX(vacant_extents, &extents->vacant);
}

static bool adjoin(const struct extent *low, const struct extent *high)
{
    return low && high && low->region == high->region && low->start + low->bytes == high->start;
}

static struct extent *above(struct extents *extents, struct extent *extent)
{
    (void)extents; /* the macro drops it */
    return RB_PREV(all_extents, &extents->all, extent);
}

bool extent_is_followed(struct extents *extents, struct extent *extent)
{
    return adjoin(extent, above(extents, extent));
}

void extent_cut(struct extents *extents, struct extent *extent, size_t bytes)
{
    struct extent whole = *extent;
    remove_vacant(extents, extent);
    if (bytes < whole.bytes)
        add_vacant(extents, whole.region, whole.start, whole.bytes - bytes);
}

static size_t misalignment(const struct extent *extent, size_t align)
{
    return -(uintptr_t)extent->start & (align - 1);
}

static struct extent *smallest_from(struct extents *extents, size_t bytes)
{
    return RB_NFIND(vacant_extents, &extents->vacant, &(struct extent){.bytes = bytes});
}

/* Unless the tightest hole is exact, the next size up is taken if it lies lower. That keeps a
 * region's far end whole for longer: strict best fit needed up to 7% more room in replays. */
static struct extent *tight_and_low(struct extents *extents, size_t bytes)
{
    struct extent *fit = smallest_from(extents, bytes);
    struct extent *next = fit && fit->bytes > bytes ? smallest_from(extents, fit->bytes + 1) : NULL;
    return next && next->region == fit->region && next->start < fit->start ? next : fit;
}

static struct extent *best_fit(struct extents *extents, size_t bytes, size_t align)
{
    struct extent *fit = tight_and_low(extents, bytes);
    if (fit && misalignment(fit, align) > fit->bytes - bytes)
        fit = smallest_from(extents, bytes);
    while (fit && misalignment(fit, align) > fit->bytes - bytes) {
        /* Aligned buffers leave many holes that are too tight. Walk them only as a last resort. */
        struct extent *roomy = smallest_from(extents, bytes + align);
        fit = roomy ? roomy : RB_NEXT(vacant_extents, &extents->vacant, fit);
    }
    return fit;
}

struct extent *extent_take(struct extents *extents, size_t bytes, size_t align)
{
    struct extent *extent = best_fit(extents, bytes, align);
    if (!extent || !records_stock(extents))
        return NULL;
    RB_REMOVE(vacant_extents, &extents->vacant, extent);

    size_t before = misalignment(extent, align), after = extent->bytes - before - bytes;
    extent->start += before; /* its place among the addresses stays the same */
    extent->bytes = bytes;
    extent->vacant = false;
    if (before > 0)
        add_vacant(extents, extent->region, extent->start - before, before);
    if (after > 0)
        add_vacant(extents, extent->region, extent->start + bytes, after);
    return extent;
}

static void absorb(struct extents *extents, struct extent *extent, struct extent *neighbour)
{
    if (!(adjoin(extent, neighbour) || adjoin(neighbour, extent)) || !neighbour->vacant)
        return;
    remove_vacant(extents, neighbour);
    extent->bytes += neighbour->bytes;
    if (neighbour->start < extent->start)
        extent->start = neighbour->start;
}

void extent_give(struct extents *extents, struct extent *extent)
{
    absorb(extents, extent, above(extents, extent));
    absorb(extents, extent, RB_NEXT(all_extents, &extents->all, extent));
    extent->vacant = true;
    RB_INSERT(vacant_extents, &extents->vacant, extent);
}

size_t extents_largest_vacant(struct extents *extents)
{
    struct extent *largest = extents_next_vacant(extents, NULL);
    return largest ? largest->bytes : 0;
}

void extents_release(struct extents *extents)
{
    while (extents->spares) {
        struct extent *record = extents->spares;
        extents->spares = record->next_spare;
        free(record);
    }
}
