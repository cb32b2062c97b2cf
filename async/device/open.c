/* Listing devices, opening a device, and closing it with everything that was made on it. */
#include "async/device/open.h"

#include "async/core/notify.h"
#include "async/core/wait.h"
#include "async/device/name.h"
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

/* Reads the environment variables that apply to every device. */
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

/* Frees a device that has no commands left. Returns its first unreported failure, for the caller to
 * release, or NULL. */
static struct failure *release_device(ferry_device *device, bool was_open)
{
    map_destroy(device->map);
    device_pools_release(device);
    while (!TAILQ_EMPTY(&device->queues))
        queue_release(TAILQ_FIRST(&device->queues));
    pins_release(device);
    device->backend->close(device);
    kernels_release(device);
    ferry_status trace_status = profiler_close(device->profiler, was_open ? device : NULL);

    engine_lock();
    struct failure *failure = timelines_release(&device->spare_timelines);
    struct failure *first = failure_retain(failure_first_unreported(failure, device->lost));
    if (!first && trace_status != FERRY_OK)
        first = failure_new(trace_status, ferry_error());
    failure_release(failure);
    failure_release(device->lost);
    engine_unlock();

    pthread_mutex_destroy(&device->load_lock);
    pthread_mutex_destroy(&device->zero_lock);
    pthread_mutex_destroy(&device->pin_lock);
    free(device);
    runtime_release();
    return first;
}

static ferry_status open_backend(const struct backend_ops *backend, const char *variant,
                                 const ferry_device_options *options, bool profiled,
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
        .pin_lock = PTHREAD_MUTEX_INITIALIZER,
        .zero_lock = PTHREAD_MUTEX_INITIALIZER,
        .load_lock = PTHREAD_MUTEX_INITIALIZER,
        .queues = TAILQ_HEAD_INITIALIZER(device->queues),
        .retry_queues = TAILQ_HEAD_INITIALIZER(device->retry_queues),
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
    if (status == FERRY_OK && profiled)
        status = profiler_open(device->memory.name, &device->profiler);
    if (status == FERRY_OK)
        status = ferry_pool_create(device, &pool, &device->pool);
    /* Only a device with a driver needs its staging memory pinned in advance. */
    size_t staging_reserve = device->memory.features & FERRY_NATIVE ? STAGING_BYTES + MIB : 0;
    ferry_pool_options staging = {sizeof staging, staging_reserve, .label = "staging",
                                  .flags = FERRY_PINNED};
    if (status == FERRY_OK && !(device->memory.features & FERRY_HOST_VISIBLE))
        status = ferry_pool_create(device, &staging, &device->staging);
    if (status == FERRY_OK)
        status = map_create(device->pool, &device->map);
    if (status == FERRY_OK) {
        *result = device;
        return FERRY_OK;
    }
    struct failure *unreported = release_device(device, false);
    engine_lock();
    failure_release(unreported);
    engine_unlock();
    return status;
}

static ferry_status open_named(const char *name, const ferry_device_options *given, bool profiled,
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
    return status == FERRY_OK ? open_backend(backend, variant, &options, profiled, device) : status;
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

/* Returns FERRY_BUSY if the close would wait for the callback that is calling it. */
static ferry_status check_close(ferry_device *device)
{
    ferry_status status = notify_check_wait(device);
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

/* Returns the last queue that has commands or that another thread is releasing, or NULL. It moves
 * the idle queues after that one to the front, so that the next search does not pass them again. */
static ferry_queue *find_busy_queue(ferry_device *device)
{
    ferry_queue *queue;
    TAILQ_FOREACH_REVERSE(queue, &device->queues, queue_list, link)
        if (!queue_is_idle(queue) || queue->being_released)
            break;
    for (ferry_queue *idle; queue && (idle = TAILQ_NEXT(queue, link));) {
        TAILQ_REMOVE(&device->queues, idle, link);
        TAILQ_INSERT_HEAD(&device->queues, idle, link);
    }
    return queue;
}

/* Waits for one busy queue, or for callbacks of ferry_notify(). Returns false if there was nothing
 * to wait for. */
static bool wait_for_some_work(ferry_device *device)
{
    engine_lock();
    ferry_queue *queue = find_busy_queue(device);
    device->released.happened = false;
    bool busy = queue || device->notifications > 0;
    if (queue && !queue->being_released)
        signal_await(queue_tail(queue), NEVER, NULL);
    else if (busy) /* callbacks, or a pipeline's queue that another device's close is releasing */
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
    do /* callbacks that are still to run may create more pipelines */
        pipelines_destroy(device);
    while (wait_for_some_work(device));

    struct failure *unreported = release_device(device, true);
    engine_lock();
    status = failure_report(unreported);
    failure_release(unreported);
    engine_unlock();
    return status;
}
