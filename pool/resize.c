/* Decides how much memory a pool requests from its provider, and which memory it returns. */
#include "pool/resize.h"

#include "pool/base/error.h"

#include <stdio.h>
#include <stdlib.h>

/* Small enough that a pool can be destroyed, or can grow, soon after warming has begun. */
#define WARM_SLICE (32 * MIB)
#define GROWTH_SLICE (16 * MIB) /* each thread's unit of warming while an allocation waits */
#define MAX_GROWTH_STEP (64 * MIB)
#define REDZONE_ALLOWANCE (16 * MIB)

/* Releasing smaller holes between buffers would use up the process's limit on memory mappings. */
#define MIN_HOLE (256 * KIB)

static void resize_begin(ferry_pool *pool)
{
    while (pool->resizing)
        pthread_cond_wait(&pool->changed, &pool->lock);
    pool->resizing = true;
    while (pool->warming > 0)
        pthread_cond_wait(&pool->changed, &pool->lock);
}

static void resize_end(ferry_pool *pool)
{
    pool->resizing = false;
    pthread_cond_broadcast(&pool->changed);
}

/* Returns how many more bytes the pool may reserve. Redzones do not count toward the limit, so that
 * a program that only just fits can still be checked. */
static size_t room_to_limit(const ferry_pool *pool)
{
    size_t most = pool->check == CHECK_REDZONES ? 2 * pool->limit + REDZONE_ALLOWANCE : pool->limit;
    return round_up(most, pool->provider->page) - pool->reserved;
}

struct warming {
    struct memory_provider *provider;
    struct region *region;
    _Atomic ferry_status status; /* the first failure; the thread that sets it writes `error` */
    char error[KIB];
};

static void warm_part(void *user, size_t offset, size_t bytes)
{
    struct warming *warming = user;
    ferry_status none = FERRY_OK, status = warming->status;
    if (status == FERRY_OK)
        status = warming->provider->warm(warming->provider, warming->region, offset, bytes);
    if (status != FERRY_OK && atomic_compare_exchange_strong(&warming->status, &none, status))
        snprintf(warming->error, sizeof warming->error, "%s", ferry_error());
}

static ferry_status alloc_region(const ferry_pool *pool, struct region *region, bool warm)
{
    struct warming warming = {pool->provider, region, .status = FERRY_OK};
    ferry_status status = pool->provider->alloc(pool->provider, region);
    if (status != FERRY_OK || !warm)
        return status;
    pool->runtime->parallel_for(warm_part, &warming, region->bytes, GROWTH_SLICE);
    region->warmed = region->bytes;
    if (warming.status == FERRY_OK)
        return FERRY_OK;
    pool->provider->free(pool->provider, region, 0, region->bytes);
    return fail(warming.status, "%s", warming.error);
}

static ferry_status add_region(ferry_pool *pool, size_t bytes, bool warm)
{
    struct region *region = calloc(1, sizeof *region);
    if (!region)
        return fail_heap();
    region->bytes = region->kept = bytes;
    pool->device_allocations++;

    pthread_mutex_unlock(&pool->lock);
    ferry_status status = alloc_region(pool, region, warm);
    pthread_mutex_lock(&pool->lock);
    if (status == FERRY_OK && !extents_add_region(&pool->extents, region)) {
        pthread_mutex_unlock(&pool->lock);
        pool->provider->free(pool->provider, region, 0, bytes);
        pthread_mutex_lock(&pool->lock);
        status = fail_heap();
    }
    if (status != FERRY_OK) {
        free(region);
        return status;
    }
    TAILQ_INSERT_TAIL(&pool->regions, region, link);
    pool->reserved += bytes;
    return FERRY_OK;
}

static size_t largest_region(const ferry_pool *pool)
{
    return pool->provider->max_buffer & ~(pool->provider->page - 1);
}

static ferry_status add_reserve(ferry_pool *pool)
{
    size_t bytes =
        min_size(min_size(pool->reserve_left, room_to_limit(pool)), largest_region(pool));
    ferry_status status = bytes > 0 ? add_region(pool, bytes, false) : FERRY_OK;
    if (status == FERRY_OK)
        pool->reserve_left = bytes > 0 ? pool->reserve_left - bytes : 0;
    return status;
}

static struct region *first_cold(ferry_pool *pool)
{
    struct region *region;
    TAILQ_FOREACH(region, &pool->regions, link)
        if (region->warmed < region->bytes)
            break;
    return region;
}

static ferry_status warm_next_slice(ferry_pool *pool, struct region *region)
{
    size_t offset = region->warmed, bytes = min_size(WARM_SLICE, region->bytes - offset);
    region->warmed += bytes;
    pool->warming++;
    pthread_mutex_unlock(&pool->lock);
    ferry_status status = pool->provider->warm(pool->provider, region, offset, bytes);
    pthread_mutex_lock(&pool->lock);
    pool->warming--;
    pthread_cond_broadcast(&pool->changed);
    return status;
}

ferry_status pool_warm_step(ferry_pool *pool, bool *more)
{
    ferry_status status = FERRY_OK;
    pthread_mutex_lock(&pool->lock);
    while (pool->resizing)
        pthread_cond_wait(&pool->changed, &pool->lock);
    struct region *cold = first_cold(pool);
    if (pool->reserve_left > 0) {
        resize_begin(pool);
        status = add_reserve(pool);
        if (status != FERRY_OK && status != FERRY_DEVICE_LOST) /* a restart tries again */
            pool->reserve_left = 0;
        resize_end(pool);
    } else if (cold) {
        status = warm_next_slice(pool, cold);
    }
    *more = status == FERRY_OK && (pool->reserve_left > 0 || first_cold(pool));
    pthread_mutex_unlock(&pool->lock);
    return status;
}

static bool may_release(ferry_pool *pool, struct extent *extent)
{
    if (!pool->provider->shrinks)
        return extent->bytes == extent->region->bytes;
    return extent->bytes >= MIN_HOLE || !extent_is_followed(&pool->extents, extent);
}

/* Returns the largest free extent that can be released or, if `larger` is given, the next one after
 * it. Returns NULL if there is none. */
static struct extent *next_releasable(ferry_pool *pool, struct extent *larger)
{
    do
        larger = extents_next_free(&pool->extents, larger);
    while (larger && !may_release(pool, larger));
    return larger;
}

/* Releases the last `bytes` of a free extent to the provider. Drops the pool lock meanwhile. */
static void release_tail(ferry_pool *pool, struct extent *extent, size_t bytes)
{
    struct region *region = extent->region;
    size_t end = (size_t)(extent->start - region->base) + extent->bytes, offset = end - bytes;
    extent_cut(&pool->extents, extent, bytes);
    pool->reserved -= bytes;
    region->kept -= bytes;

    /* Warming runs from `warmed` to the region's end, and must not enter the hole. So `warmed`
     * skips past the hole, and any cold part that it skips is warmed below. */
    size_t cold = region->warmed;
    if (end == region->bytes)
        region->bytes = offset;
    else
        region->warmed = max_size(cold, end);
    bool skipped_cold = cold < offset && region->warmed == end;

    pthread_mutex_unlock(&pool->lock);
    pool->provider->free(pool->provider, region, offset, bytes);
    if (skipped_cold)
        pool->provider->warm(pool->provider, region, cold, offset - cold);
    pthread_mutex_lock(&pool->lock);
    if (region->kept == 0) {
        TAILQ_REMOVE(&pool->regions, region, link);
        free(region);
    }
}

/* Releases `wanted` bytes to the provider, or as many as are free. Releases more only if the
 * provider accepts nothing but whole regions. Returns the number of bytes released. */
static size_t release_memory(ferry_pool *pool, size_t wanted)
{
    size_t released = 0;
    for (struct extent *extent; released < wanted && (extent = next_releasable(pool, NULL));) {
        size_t bytes =
            pool->provider->shrinks ? min_size(extent->bytes, wanted - released) : extent->bytes;
        release_tail(pool, extent, bytes);
        released += bytes;
    }
    return released;
}

void pool_shrink(ferry_pool *pool, size_t keep)
{
    resize_begin(pool);
    keep = round_up(min_size(keep, pool->limit), pool->provider->page);
    pool->reserve_left = min_size(pool->reserve_left, keep);
    /* If releasing whole regions took the pool below `keep`, allocate the difference again. */
    if (pool->reserved > keep && release_memory(pool, pool->reserved - keep) &&
        pool->reserved < keep)
        add_region(pool, keep - pool->reserved, true);
    resize_end(pool);
}

static bool can_release(ferry_pool *pool, size_t bytes)
{
    size_t unused = 0;
    for (struct extent *extent = NULL; unused < bytes && (extent = next_releasable(pool, extent));)
        unused += extent->bytes;
    return unused >= bytes;
}

bool pool_can_grow(ferry_pool *pool, size_t bytes)
{
    return can_release(pool, bytes - min_size(bytes, room_to_limit(pool)));
}

/* Returns how much to grow by. Growing by a quarter each time keeps the regions few. The result is
 * a multiple of `needed`, because more requests of the same size are likely to follow. */
static size_t growth_for(const ferry_pool *pool, size_t needed)
{
    size_t step = max_size(min_size(pool->reserved / 4, MAX_GROWTH_STEP), LARGE_BUFFER);
    return (step + needed - 1) / needed * needed;
}

/* Grows the pool back to `reserved` bytes. */
static ferry_status grow_back(ferry_pool *pool, size_t reserved)
{
    ferry_status status = FERRY_OK;
    while (status == FERRY_OK && pool->reserved < reserved)
        status = add_region(pool, min_size(reserved - pool->reserved, largest_region(pool)), true);
    return status;
}

/* Replaces free extents, each too small for the request, with one new region. The pool ends up no
 * smaller than before. */
static ferry_status consolidate(ferry_pool *pool, size_t needed, size_t to_release)
{
    size_t reserved = pool->reserved, released = release_memory(pool, to_release);
    if (needed > room_to_limit(pool)) /* another thread took memory; the caller retries */
        return grow_back(pool, reserved);
    ferry_status status =
        add_region(pool, max_size(needed, min_size(released, largest_region(pool))), true);
    if (status == FERRY_OK || status == FERRY_NO_MEMORY)
        grow_back(pool, reserved);
    return status;
}

/* Whether growing would take the pool far past its peak use while much of it is unused. That
 * happens when a buffer is reallocated a little larger each time, and so never fits in the memory
 * that it had before. */
static bool is_wasteful(ferry_pool *pool, size_t needed)
{
    size_t peak = max_size(pool->peak, pool->in_use + needed);
    return pool->reserved + needed > peak + peak / 2 &&
           can_release(pool, max_size(needed / 2, LARGE_BUFFER));
}

static ferry_status grow(ferry_pool *pool, size_t needed)
{
    if (pool->reserve_left > 0 && add_reserve(pool) == FERRY_OK)
        return FERRY_OK;
    pool->growths++;
    size_t room = room_to_limit(pool);
    if (needed > room)
        return consolidate(pool, needed, needed - room);

    size_t wanted = min_size(growth_for(pool, needed), room / needed * needed);
    ferry_status status = is_wasteful(pool, needed) ? consolidate(pool, wanted, wanted)
                                                    : add_region(pool, wanted, true);
    if (status == FERRY_NO_MEMORY && (wanted > needed || next_releasable(pool, NULL)))
        status = consolidate(pool, needed, needed);
    return status;
}

ferry_status pool_grow(ferry_pool *pool, size_t bytes)
{
    resize_begin(pool);
    ferry_status status = grow(pool, round_up(bytes, pool->provider->page));
    resize_end(pool);
    return status;
}
