/* Creating, warming and destroying a device's pools. A pool's reserve is warmed by tasks on queues
 * of their own, the warmers, so that the end of warming is a signal. */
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

/* Warming is limited by how fast one core clears pages, so several warmers share a large
 * reserve. */
#define MAX_WARMERS 64
#define BYTES_PER_WARMER (32 * MIB)

struct device_pool {
    ferry_pool pool;
    ferry_device *device;
    ferry_queue *warmers[MAX_WARMERS];
    size_t warmer_count;
    ferry_signal warm; /* ends when all warmers have finished */
    TAILQ_ENTRY(device_pool) link;
};

/* Held while warmers are given their tasks, and protects `warm`. Taken before the engine lock. */
static pthread_mutex_t warming_lock = PTHREAD_MUTEX_INITIALIZER;

static struct device_pool *device_pool_of(ferry_pool *pool)
{
    return CONTAINER_OF(pool, struct device_pool, pool);
}

static ferry_status warm(void *user)
{
    struct device_pool *self = user;
    ferry_status status = FERRY_OK;
    for (bool more = true; more;) {
        if (command_current()->queue->failed)
            return FERRY_CANCELLED;
        status = pool_warm_step(&self->pool, &more);
    }
    if (status == FERRY_NO_MEMORY) /* pages that could not be warmed must not be handed out */
        ferry_pool_trim(&self->pool, 0);
    return status;
}

static void stop_warming(struct device_pool *self)
{
    for (size_t i = 0; i < self->warmer_count; i++)
        queue_cancel(self->warmers[i], "the pool was destroyed before it was warm");
}

/* Enqueues a warmer's task. Each warmer then waits for the one before it, so the last warmer's
 * signal stands for the whole pool. */
static ferry_status enqueue_warming(struct device_pool *self, ferry_queue *warmer)
{
    ferry_status status = queue_task(warmer, (ferry_signal){0}, warm, self, JOB_BLOCKING, NULL);
    if (status == FERRY_OK)
        status = ferry_after(warmer, self->warm);
    return status == FERRY_OK ? ferry_mark(warmer, &self->warm)
                              : signal_refusal(status, &self->warm);
}

static ferry_status add_warmer(struct device_pool *self)
{
    ferry_queue **warmer = &self->warmers[self->warmer_count];
    pthread_mutex_lock(&warming_lock);
    ferry_status status = queue_create(self->device, 0, "warming", warmer);
    if (status == FERRY_OK) {
        self->warmer_count++;
        status = enqueue_warming(self, *warmer);
    }
    pthread_mutex_unlock(&warming_lock);
    return status;
}

static void destroy(struct device_pool *self)
{
    pthread_mutex_lock(&warming_lock);
    engine_lock();
    TAILQ_REMOVE(&self->device->pools, self, link);
    pthread_mutex_unlock(&warming_lock);
    stop_warming(self);
    for (size_t i = 0; i < self->warmer_count; i++)
        queue_wait_until_idle(self->warmers[i]);
    engine_unlock();
    for (size_t i = 0; i < self->warmer_count; i++)
        queue_release(self->warmers[i]);
    if (self->pool.debug)
        debug_list_unfreed(&self->pool);
    pool_release(&self->pool);
    free(self);
}

static ferry_status create(ferry_device *device, const ferry_pool_options *options,
                           ferry_pool **pool)
{
    if (options->flags & ~(uint64_t)FERRY_PINNED)
        return fail(FERRY_UNSUPPORTED, "this version of ferry does not know the pool flags %#zx",
                    (size_t)options->flags);
    struct device_pool *self = calloc(1, sizeof *self);
    if (!self)
        return fail_heap();
    ferry_status status =
        pool_init(&self->pool, options->flags & FERRY_PINNED ? &device->pinned : &device->memory,
                  &runtime_for_pools, options);
    if (status != FERRY_OK) {
        free(self);
        return status;
    }
    self->device = device;
    status = debug_configure(device, &self->pool);
    engine_lock();
    TAILQ_INSERT_TAIL(&device->pools, self, link);
    if (status == FERRY_OK && device->profiler)
        status = profiler_watch_pool(device->profiler, &self->pool, options->label);
    engine_unlock();

    size_t most = min_size(MAX_WARMERS, (size_t)thread_pool_cores());
    while (status == FERRY_OK && self->warmer_count < most &&
           self->warmer_count * BYTES_PER_WARMER < options->reserve)
        status = add_warmer(self);
    if (status == FERRY_OK)
        *pool = &self->pool;
    else
        destroy(self);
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
    pthread_mutex_lock(&warming_lock);
    ferry_signal warm = device_pool_of(pool)->warm;
    pthread_mutex_unlock(&warming_lock);
    return warm;
}

ferry_status ferry_pool_destroy(ferry_pool *pool)
{
    ferry_pool_info info = {.struct_size = sizeof info};
    ferry_status status = ferry_pool_describe(pool, &info);
    if (status != FERRY_OK)
        return status;
    if (pool == device_pool_of(pool)->device->pool)
        return fail(FERRY_INVALID, "this is the device's own pool, which ferry_close() releases");
    if (info.buffers > 0)
        return fail(FERRY_BUSY, "the pool has %zu bytes in %zu buffers; free them first",
                    info.in_use, (size_t)info.buffers);
    status = pool_check_wait(pool);
    if (status == FERRY_OK)
        destroy(device_pool_of(pool));
    return status;
}

ferry_status device_pools_check_wait(ferry_device *device)
{
    ferry_status status = FERRY_OK;
    if (!command_current())
        return status;
    struct device_pool *self;
    TAILQ_FOREACH(self, &device->pools, link)
        if (status == FERRY_OK)
            status = pool_check_wait(&self->pool);
    return status;
}

void device_pools_stop_warming(ferry_device *device)
{
    engine_lock();
    struct device_pool *self;
    TAILQ_FOREACH(self, &device->pools, link) {
        struct timeline *warming = signal_pending_on(self->warm);
        if (warming && RB_EMPTY(&warming->waiters)) /* nothing waits for the warming */
            stop_warming(self);
    }
    engine_unlock();
}

/* Returns whether the loss of the device interrupted the pool's warming. If so, resets the warmers
 * so that they can run again. The caller holds the engine lock. */
static bool reset_warmers(struct device_pool *self)
{
    bool interrupted = false;
    for (size_t i = 0; i < self->warmer_count; i++) {
        ferry_queue *warmer = self->warmers[i];
        if (!warmer->failure)
            continue;
        queue_wait_until_idle(warmer);
        interrupted |=
            warmer->retired_failure && warmer->retired_failure->status == FERRY_DEVICE_LOST;
    }
    for (size_t i = 0; interrupted && i < self->warmer_count; i++) {
        queue_wait_until_idle(self->warmers[i]);
        queue_forget_failure(self->warmers[i]);
    }
    return interrupted;
}

void device_pools_resume_warming(ferry_device *device)
{
    pthread_mutex_lock(&warming_lock);
    engine_lock();
    struct device_pool *self;
    TAILQ_FOREACH(self, &device->pools, link) {
        if (!reset_warmers(self))
            continue;
        engine_unlock();
        self->warm = (ferry_signal){0};
        for (size_t i = 0; i < self->warmer_count; i++)
            enqueue_warming(self, self->warmers[i]); /* an error shows in the `warm` signal */
        engine_lock();
    }
    engine_unlock();
    pthread_mutex_unlock(&warming_lock);
}

void device_pools_release(ferry_device *device)
{
    for (struct device_pool *self = TAILQ_FIRST(&device->pools), *next; self; self = next) {
        next = TAILQ_NEXT(self, link);
        if (&self->pool != device->staging)
            destroy(self);
    }
    if (device->staging) /* last: other devices' work on the freed buffers may have needed it */
        destroy(device_pool_of(device->staging));
    device->staging = NULL;
}
