/* Listing devices, opening one, and closing it with all that was made on it. */
#include "async/device/open.h"

#include "async/core/notify.h"
#include "async/core/wait.h"
#include "async/device/pools.h"
#include "async/mapping/map.h"
#include "async/ops/kernel_load.h"
#include "async/ops/pin.h"
#include "async/os/cores.h"
#include "async/os/vector_copy.h"
#include "async/pipeline/pipeline.h"
#include "async/profile/profiler.h"
#include "async/runtime/lifecycle.h"
#include "pool/base/error.h"
#include "pool/base/versioned_struct.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef ferry_status visitor(const ferry_device_entry *entry, void *user);

/* Reads the variables that every device depends on. */
static ferry_status read_environment(size_t *cores)
{
    ferry_status status = cores_read_option(cores);
    return status == FERRY_OK ? vector_copy_choose() : status;
}

static ferry_status visit_variant(const struct backend_ops *backend,
                                  const struct device_variant *variant, visitor *visit, void *user)
{
    char name[64], *missing = NULL; /* a copy, as the visitor may call the library */
    snprintf(name, sizeof name, "%s%s%s", backend->name, *variant->name ? ":" : "", variant->name);
    if ((read_environment(&(size_t){0}) != FERRY_OK || backend->probe(variant->name) != FERRY_OK) &&
        !(missing = strdup(ferry_error())))
        return fail_heap();
    ferry_device_entry entry = {sizeof entry, name,
                                *variant->description ? variant->description : backend->description,
                                missing};
    error_before_callback();
    ferry_status status = error_after_callback(visit(&entry, user), "the visitor");
    free(missing);
    return status;
}

ferry_status ferry_device_list(visitor *visit, void *user)
{
    ferry_status status = visit ? FERRY_OK : fail(FERRY_INVALID, "the visitor is NULL");
    for (const struct backend_ops *const *backend = backends; *backend; backend++)
        for (size_t i = 0; status == FERRY_OK; i++) {
            struct device_variant variant = {0};
            if (!((*backend)->list && (*backend)->list(i, &variant)) && i > 0)
                break;
            status = visit_variant(*backend, &variant, visit, user);
        }
    return status;
}

/* No work is left on the device. Returns its first unreported failure, for the caller to drop. */
static struct failure *release(ferry_device *device, bool was_open)
{
    map_destroy(device->map);
    device_pools_release(device);
    while (!TAILQ_EMPTY(&device->queues))
        queue_release(TAILQ_FIRST(&device->queues));
    pins_release(device);
    device->backend->close(device);
    kernels_release(device);
    ferry_status observed = profiler_close(device->profiler, was_open ? device : NULL);

    engine_lock();
    struct failure *failure = timelines_release(&device->spare_timelines);
    struct failure *first = failure_retain(failure_first_unreported(failure, device->lost));
    if (!first && observed != FERRY_OK)
        first = failure_new(observed, ferry_error());
    failure_release(failure);
    failure_release(device->lost);
    engine_unlock();

    pthread_mutex_destroy(&device->loading);
    pthread_mutex_destroy(&device->zeroing);
    pthread_mutex_destroy(&device->pinning);
    free(device);
    runtime_release();
    return first;
}

static ferry_status open_kind(const struct backend_ops *backend, const char *variant,
                              const ferry_device_options *options, bool observed,
                              ferry_device **result)
{
    ferry_status status = runtime_acquire();
    if (status != FERRY_OK)
        return status;
    ferry_device *device = calloc(1, backend->size);
    if (!device) {
        runtime_release();
        return fail_heap();
    }
    *device = (ferry_device){
        .backend = backend,
        .memory = {backend->name, .owner = device},
        .pinned = {"pinned host memory", device, .is_host = true, .features = FERRY_HOST_VISIBLE},
        .pinning = PTHREAD_MUTEX_INITIALIZER,
        .zeroing = PTHREAD_MUTEX_INITIALIZER,
        .loading = PTHREAD_MUTEX_INITIALIZER,
        .queues = TAILQ_HEAD_INITIALIZER(device->queues),
        .wanting = TAILQ_HEAD_INITIALIZER(device->wanting),
        .released = EVENT_INITIALIZER,
        .pools = TAILQ_HEAD_INITIALIZER(device->pools),
    };
    ferry_pool_options pool = {sizeof pool, options->reserve, options->limit,
                               .label = "device pool"};
    status = backend->open(device, variant, options);
    if (status == FERRY_OK && options->kernel_timeout > 0 &&
        !(device->memory.features & FERRY_ISOLATED))
        status = fail(FERRY_UNSUPPORTED, "%s cannot stop a kernel, so it takes no kernel_timeout",
                      device->memory.name);
    if (status == FERRY_OK && observed)
        status = profiler_open(device->memory.name, &device->profiler);
    if (status == FERRY_OK)
        status = ferry_pool_create(device, &pool, &device->pool);
    /* Only a driver needs its staging pinned in advance. */
    size_t ring = device->memory.features & FERRY_NATIVE ? STAGING_BYTES + MIB : 0;
    ferry_pool_options staging = {sizeof staging, ring, .label = "staging", .flags = FERRY_PINNED};
    if (status == FERRY_OK && !(device->memory.features & FERRY_HOST_VISIBLE))
        status = ferry_pool_create(device, &staging, &device->staging);
    if (status == FERRY_OK)
        status = map_create(device->pool, &device->map);
    if (status == FERRY_OK) {
        *result = device;
        return FERRY_OK;
    }
    struct failure *unreported = release(device, false);
    engine_lock();
    failure_release(unreported);
    engine_unlock();
    return status;
}

static ferry_status open_named(const char *name, const ferry_device_options *given, bool observed,
                               ferry_device **device)
{
    ferry_device_options options;
    const struct backend_ops *backend;
    char variant[32];
    ferry_status status = check_given(device, "the place for the device");
    if (status == FERRY_OK)
        status = versioned_struct_read(&options, sizeof options, given);
    if (status == FERRY_OK && !(options.kernel_timeout >= 0))
        status = fail(FERRY_INVALID, "kernel_timeout is %g; give seconds, or 0 for none",
                      options.kernel_timeout);
    if (status == FERRY_OK)
        status = read_environment(&options.cores);
    if (status == FERRY_OK)
        status = device_find_backend(name, &backend, variant);
    return status == FERRY_OK ? open_kind(backend, variant, &options, observed, device) : status;
}

ferry_status ferry_open(const char *name, const ferry_device_options *options,
                        ferry_device **device)
{
    return open_named(name, options, true, device);
}

ferry_status device_open_unprofiled(const char *name, const ferry_device_options *options,
                                    ferry_device **device)
{
    return open_named(name, options, false, device);
}

static ferry_status check_close(ferry_device *device)
{
    ferry_status status = notices_check_wait(device);
    engine_lock();
    ferry_queue *queue;
    TAILQ_FOREACH(queue, &device->queues, link)
        if (status == FERRY_OK)
            status = queue_check_wait(queue);
    if (status == FERRY_OK)
        status = pipelines_check_wait(device);
    engine_unlock();
    return status == FERRY_OK ? device_pools_check_wait(device) : status;
}

/* The last that has work or is leaving, or NULL. The idle ones behind it go to the front, so that
 * the next search does not pass them again. */
static ferry_queue *find_busy_queue(ferry_device *device)
{
    ferry_queue *queue;
    TAILQ_FOREACH_REVERSE(queue, &device->queues, queue_list, link)
        if (!queue_is_idle(queue) || queue->leaving)
            break;
    for (ferry_queue *idle; queue && (idle = TAILQ_NEXT(queue, link));) {
        TAILQ_REMOVE(&device->queues, idle, link);
        TAILQ_INSERT_HEAD(&device->queues, idle, link);
    }
    return queue;
}

/* Waits for one queue, or for the callbacks of signals. False if nothing was left. */
static bool wait_for_some_command(ferry_device *device)
{
    engine_lock();
    ferry_queue *queue = find_busy_queue(device);
    device->released.happened = false;
    bool busy = queue || device->notices > 0;
    if (queue && !queue->leaving)
        signal_await(queue_tail(queue), NEVER, NULL);
    else if (busy) /* a queue leaves with a pipeline that the close of another device destroys */
        event_wait(&device->released, NEVER);
    engine_unlock();
    return busy;
}

ferry_status ferry_close(ferry_device *device)
{
    ferry_status status = check_given(device, "the device");
    if (status != FERRY_OK || (status = check_close(device)) != FERRY_OK)
        return status;
    device_pools_stop_warming(device);
    do /* callbacks that are still to run may make more */
        pipelines_destroy(device);
    while (wait_for_some_command(device));

    struct failure *unreported = release(device, true);
    engine_lock();
    status = failure_report(unreported);
    failure_release(unreported);
    engine_unlock();
    return status;
}
