/* Creating and destroying pools. Warming is work on a queue, so its end is a signal. */
#include "async/device/pools.h"

#include "async/core/scheduler.h"
#include "async/core/submission.h"
#include "async/core/wait.h"
#include "async/device/debug.h"
#include "async/profile/profiler.h"
#include "pool/base/error.h"
#include "pool/base/versioned_struct.h"
#include "pool/resize.h"

#include <stdlib.h>

/* Warming is bound by the rate at which a core clears pages, so several share a large reserve. */
#define MAX_WARMERS 64
#define BYTES_PER_WARMER (32 * MIB)

struct device_pool {
    ferry_pool pool;
    ferry_device *device;
    ferry_queue *warmers[MAX_WARMERS];
    size_t warmer_count;
    ferry_signal warm;
    TAILQ_ENTRY(device_pool) link;
};

/* Held while warmers are given work, and for `warm`. Taken before the engine's lock. */
static pthread_mutex_t assigning = PTHREAD_MUTEX_INITIALIZER;

static struct device_pool *owner_of(ferry_pool *pool)
{
    return CONTAINER_OF(pool, struct device_pool, pool);
}

static ferry_status warm(void *user)
{
    struct device_pool *owner = user;
    ferry_status status = FERRY_OK;
    for (bool more = true; more;) {
        if (command_current()->queue->failed)
            return FERRY_CANCELLED;
        status = pool_warm_step(&owner->pool, &more);
    }
    if (status == FERRY_NO_MEMORY) /* pages that are not there must not be handed out */
        ferry_pool_trim(&owner->pool, 0);
    return status;
}

static void stop_warming(struct device_pool *owner)
{
    for (size_t i = 0; i < owner->warmer_count; i++)
        queue_cancel(owner->warmers[i], "the pool was destroyed before it was warm");
}

/* The last warmer's signal is the pool's, as each ends by waiting for the one before. */
static ferry_status assign(struct device_pool *owner, ferry_queue *warmer)
{
    ferry_status status = queue_task(warmer, (ferry_signal){0}, warm, owner, JOB_BLOCKING, NULL);
    if (status == FERRY_OK)
        status = ferry_after(warmer, owner->warm);
    return status == FERRY_OK ? ferry_mark(warmer, &owner->warm)
                              : signal_refusal(status, &owner->warm);
}

static ferry_status add_warmer(struct device_pool *owner)
{
    ferry_queue **warmer = &owner->warmers[owner->warmer_count];
    pthread_mutex_lock(&assigning);
    ferry_status status = queue_create(owner->device, 0, "warming", warmer);
    if (status == FERRY_OK) {
        owner->warmer_count++;
        status = assign(owner, *warmer);
    }
    pthread_mutex_unlock(&assigning);
    return status;
}

static void destroy(struct device_pool *owner)
{
    pthread_mutex_lock(&assigning);
    engine_lock();
    TAILQ_REMOVE(&owner->device->pools, owner, link);
    pthread_mutex_unlock(&assigning);
    stop_warming(owner);
    for (size_t i = 0; i < owner->warmer_count; i++)
        queue_wait_until_idle(owner->warmers[i]);
    engine_unlock();
    for (size_t i = 0; i < owner->warmer_count; i++)
        queue_release(owner->warmers[i]);
    if (owner->pool.debug)
        debug_list_unfreed(&owner->pool);
    pool_release(&owner->pool);
    free(owner);
}

static ferry_status create(ferry_device *device, const ferry_pool_options *options,
                           ferry_pool **pool)
{
    if (options->flags & ~(uint64_t)FERRY_PINNED)
        return fail(FERRY_UNSUPPORTED, "this version of ferry does not know the pool flags %#zx",
                    (size_t)options->flags);
    struct device_pool *owner = calloc(1, sizeof *owner);
    if (!owner)
        return fail_heap();
    ferry_status status =
        pool_init(&owner->pool, options->flags & FERRY_PINNED ? &device->pinned : &device->memory,
                  &runtime_for_pools, options);
    if (status != FERRY_OK) {
        free(owner);
        return status;
    }
    owner->device = device;
    status = debug_configure(device, &owner->pool);
    engine_lock();
    TAILQ_INSERT_TAIL(&device->pools, owner, link);
    if (status == FERRY_OK && device->profiler)
        status = profiler_watch_pool(device->profiler, &owner->pool, options->label);
    engine_unlock();

    size_t most = min_size(MAX_WARMERS, (size_t)thread_pool_cores());
    while (status == FERRY_OK && owner->warmer_count < most &&
           owner->warmer_count * BYTES_PER_WARMER < options->reserve)
        status = add_warmer(owner);
    if (status == FERRY_OK)
        *pool = &owner->pool;
    else
        destroy(owner);
    return status;
}

ferry_status ferry_pool_create(ferry_device *device, const ferry_pool_options *given,
                               ferry_pool **pool)
{
    ferry_pool_options options;
    ferry_status status = check_given(device, "the device");
    if (status == FERRY_OK)
        status = check_given(pool, "the place for the pool");
    if (status == FERRY_OK)
        status = versioned_struct_read(&options, sizeof options, given);
    return status == FERRY_OK ? create(device, &options, pool) : status;
}

ferry_pool *ferry_device_pool(ferry_device *device)
{
    return device ? device->pool : NULL;
}

ferry_signal ferry_pool_warm(ferry_pool *pool)
{
    ferry_signal refused;
    if (signal_refusal(check_given(pool, "the pool"), &refused) != FERRY_OK)
        return refused;
    pthread_mutex_lock(&assigning);
    ferry_signal warm = owner_of(pool)->warm;
    pthread_mutex_unlock(&assigning);
    return warm;
}

ferry_status ferry_pool_destroy(ferry_pool *pool)
{
    ferry_pool_info info = {.struct_size = sizeof info};
    ferry_status status = ferry_pool_describe(pool, &info);
    if (status != FERRY_OK)
        return status;
    if (pool == owner_of(pool)->device->pool)
        return fail(FERRY_INVALID, "this is the device's own pool, which ferry_close() releases");
    if (info.buffers > 0)
        return fail(FERRY_BUSY, "the pool has %zu bytes in %zu buffers; free them first",
                    info.in_use, (size_t)info.buffers);
    status = pool_check_wait(pool);
    if (status == FERRY_OK)
        destroy(owner_of(pool));
    return status;
}

ferry_status device_pools_check_wait(ferry_device *device)
{
    ferry_status status = FERRY_OK;
    if (!command_current())
        return status;
    struct device_pool *owner;
    TAILQ_FOREACH(owner, &device->pools, link)
        if (status == FERRY_OK)
            status = pool_check_wait(&owner->pool);
    return status;
}

void device_pools_stop_warming(ferry_device *device)
{
    engine_lock();
    struct device_pool *owner;
    TAILQ_FOREACH(owner, &device->pools, link) {
        struct timeline *warming = signal_pending_on(owner->warm);
        if (warming && RB_EMPTY(&warming->waiters)) /* no work needs it */
            stop_warming(owner);
    }
    engine_unlock();
}

/* Lets the warmers work again, and tells whether the device's loss had cut them short. */
static bool recall_warmers(struct device_pool *owner)
{
    bool cut_short = false;
    for (size_t i = 0; i < owner->warmer_count; i++) {
        ferry_queue *warmer = owner->warmers[i];
        if (!warmer->failure)
            continue;
        queue_wait_until_idle(warmer);
        cut_short |= warmer->inherited && warmer->inherited->status == FERRY_DEVICE_LOST;
    }
    for (size_t i = 0; cut_short && i < owner->warmer_count; i++) {
        queue_wait_until_idle(owner->warmers[i]);
        queue_forget_failure(owner->warmers[i]);
    }
    return cut_short;
}

void device_pools_resume_warming(ferry_device *device)
{
    pthread_mutex_lock(&assigning);
    engine_lock();
    struct device_pool *owner;
    TAILQ_FOREACH(owner, &device->pools, link) {
        if (!recall_warmers(owner))
            continue;
        engine_unlock();
        owner->warm = (ferry_signal){0};
        for (size_t i = 0; i < owner->warmer_count; i++)
            assign(owner, owner->warmers[i]); /* the signal tells of a refusal */
        engine_lock();
    }
    engine_unlock();
    pthread_mutex_unlock(&assigning);
}

void device_pools_release(ferry_device *device)
{
    for (struct device_pool *owner = TAILQ_FIRST(&device->pools), *next; owner; owner = next) {
        next = TAILQ_NEXT(owner, link);
        if (&owner->pool != device->staging)
            destroy(owner);
    }
    if (device->staging) /* last, as other devices' work on those buffers may have needed it */
        destroy(owner_of(device->staging));
    device->staging = NULL;
}
