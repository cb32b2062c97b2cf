/* How much a pool asks its source for, and what it gives back. */
#include "pool/resize.h"

#include "pool/base/error.h"

#include <stdio.h>
#include <stdlib.h>

/* Small enough that a pool can be destroyed, or can grow, soon after warming has begun. */
#define WARM_SLICE (32 * MIB)
#define GROWTH_SLICE (16 * MIB) /* for one thread, while an allocation waits */
#define MAX_GROWTH_STEP (64 * MIB)
#define CANARY_ALLOWANCE (16 * MIB)

/* Giving back smaller holes between buffers would use up the process's count of mappings. */
#define LEAST_HOLE (256 * KIB)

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

/* Canaries come on top of the limit, so that a program that just fits can be checked too. */
static size_t room_to_limit(const ferry_pool *pool)
{
    size_t most = pool->check == CHECK_REDZONES ? 2 * pool->limit + CANARY_ALLOWANCE : pool->limit;
    return round_up(most, pool->provider->page) - pool->reserved;
}

struct warming {
    struct memory_provider *provider;
    struct region *region;
    _Atomic ferry_status status; /* the first failure, whose thread then writes `error` */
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

static ferry_status obtain(const ferry_pool *pool, struct region *region, bool warm)
{
    struct warming warming = {pool->provider, region, .status = FERRY_OK};
    ferry_status status = pool->provider->alloc(pool->provider, region);
    if (status != FERRY_OK || !warm)
        return status;
    pool->runtime->split(warm_part, &warming, region->bytes, GROWTH_SLICE);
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
    ferry_status status = obtain(pool, region, warm);
    pthread_mutex_lock(&pool->lock);
    if (status == FERRY_OK && !extents_add_region(&pool->extents, region)) {
        pool->provider->free(pool->provider, region, 0, bytes);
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
    size_t bytes = min_size(min_size(pool->reserve_due, room_to_limit(pool)), largest_region(pool));
    ferry_status status = bytes > 0 ? add_region(pool, bytes, false) : FERRY_OK;
    if (status == FERRY_OK)
        pool->reserve_due = bytes > 0 ? pool->reserve_due - bytes : 0;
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

static ferry_status warm_a_slice(ferry_pool *pool, struct region *region)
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
    if (pool->reserve_due > 0) {
        resize_begin(pool);
        status = add_reserve(pool);
        if (status != FERRY_OK && status != FERRY_DEVICE_LOST) /* a restart tries again */
            pool->reserve_due = 0;
        resize_end(pool);
    } else if (cold) {
        status = warm_a_slice(pool, cold);
    }
    *more = status == FERRY_OK && (pool->reserve_due > 0 || first_cold(pool));
    pthread_mutex_unlock(&pool->lock);
    return status;
}

static bool may_give_back(ferry_pool *pool, struct extent *vacant)
{
    if (!pool->provider->shrinks)
        return vacant->bytes == vacant->region->bytes;
    return vacant->bytes >= LEAST_HOLE || !extent_is_followed(&pool->extents, vacant);
}

/* The largest extent that could be given back, after `larger` if that is given. */
static struct extent *next_unused(ferry_pool *pool, struct extent *larger)
{
    do
        larger = extents_next_vacant(&pool->extents, larger);
    while (larger && !may_give_back(pool, larger));
    return larger;
}

/* Gives back the end of a vacant extent. */
static void cut(ferry_pool *pool, struct extent *vacant, size_t bytes)
{
    struct region *region = vacant->region;
    size_t end = (size_t)(vacant->start - region->base) + vacant->bytes, offset = end - bytes;
    extent_cut(&pool->extents, vacant, bytes);
    pool->reserved -= bytes;
    region->kept -= bytes;

    /* Warming runs from `warmed` to the region's end, and must not run into the hole. */
    size_t cold = region->warmed;
    if (end == region->bytes)
        region->bytes = offset;
    else
        region->warmed = max_size(cold, end);
    bool passed_over = cold < offset && region->warmed == end;

    pthread_mutex_unlock(&pool->lock);
    pool->provider->free(pool->provider, region, offset, bytes);
    if (passed_over)
        pool->provider->warm(pool->provider, region, cold, offset - cold);
    pthread_mutex_lock(&pool->lock);
    if (region->kept == 0) {
        TAILQ_REMOVE(&pool->regions, region, link);
        free(region);
    }
}

/* Gives back `wanted` bytes, or what there is. More only where the source takes nothing but whole
 * regions. Returns how many. */
static size_t give_back(ferry_pool *pool, size_t wanted)
{
    size_t given = 0;
    for (struct extent *vacant; given < wanted && (vacant = next_unused(pool, NULL));) {
        size_t bytes =
            pool->provider->shrinks ? min_size(vacant->bytes, wanted - given) : vacant->bytes;
        cut(pool, vacant, bytes);
        given += bytes;
    }
    return given;
}

void pool_shrink(ferry_pool *pool, size_t keep)
{
    resize_begin(pool);
    keep = round_up(min_size(keep, pool->limit), pool->provider->page);
    pool->reserve_due = min_size(pool->reserve_due, keep);
    /* Where only whole regions go back, what is to be kept of them is obtained anew. */
    if (pool->reserved > keep && give_back(pool, pool->reserved - keep) && pool->reserved < keep)
        add_region(pool, keep - pool->reserved, true);
    resize_end(pool);
}

static bool can_give_back(ferry_pool *pool, size_t bytes)
{
    size_t unused = 0;
    for (struct extent *vacant = NULL; unused < bytes && (vacant = next_unused(pool, vacant));)
        unused += vacant->bytes;
    return unused >= bytes;
}

bool pool_can_grow(ferry_pool *pool, size_t bytes)
{
    return can_give_back(pool, bytes - min_size(bytes, room_to_limit(pool)));
}

/* A quarter more each time keeps the regions few. It is a multiple of the size that is needed,
 * as more of the same are likely to follow. */
static size_t growth_for(const ferry_pool *pool, size_t needed)
{
    size_t step = max_size(min_size(pool->reserved / 4, MAX_GROWTH_STEP), LARGE_BUFFER);
    return (step + needed - 1) / needed * needed;
}

/* Grows the pool back to `reserved` bytes. */
static ferry_status restore(ferry_pool *pool, size_t reserved)
{
    ferry_status status = FERRY_OK;
    while (status == FERRY_OK && pool->reserved < reserved)
        status = add_region(pool, min_size(reserved - pool->reserved, largest_region(pool)), true);
    return status;
}

/* Swaps unused pieces, each too small, for one region. The pool ends up no smaller. */
static ferry_status regroup(ferry_pool *pool, size_t needed, size_t to_give_back)
{
    size_t reserved = pool->reserved, given = give_back(pool, to_give_back);
    if (needed > room_to_limit(pool)) /* another thread took some meanwhile: the caller retries */
        return restore(pool, reserved);
    ferry_status status =
        add_region(pool, max_size(needed, min_size(given, largest_region(pool))), true);
    if (status == FERRY_OK || status == FERRY_NO_MEMORY)
        restore(pool, reserved);
    return status;
}

/* Whether growth would take the pool far past its peak while much of it lies unused. A buffer that
 * is a little larger each time leaves such memory behind, as it fits in none of its old places. */
static bool is_wasteful(ferry_pool *pool, size_t needed)
{
    size_t peak = max_size(pool->peak, pool->in_use + needed);
    return pool->reserved + needed > peak + peak / 2 &&
           can_give_back(pool, max_size(needed / 2, LARGE_BUFFER));
}

static ferry_status grow(ferry_pool *pool, size_t needed)
{
    if (pool->reserve_due > 0 && add_reserve(pool) == FERRY_OK)
        return FERRY_OK;
    pool->growths++;
    size_t room = room_to_limit(pool);
    if (needed > room)
        return regroup(pool, needed, needed - room);

    size_t wanted = min_size(growth_for(pool, needed), room / needed * needed);
    ferry_status status =
        is_wasteful(pool, needed) ? regroup(pool, wanted, wanted) : add_region(pool, wanted, true);
    if (status == FERRY_NO_MEMORY && (wanted > needed || next_unused(pool, NULL)))
        status = regroup(pool, needed, needed);
    return status;
}

ferry_status pool_grow(ferry_pool *pool, size_t bytes)
{
    resize_begin(pool);
    ferry_status status = grow(pool, round_up(bytes, pool->provider->page));
    resize_end(pool);
    return status;
}
