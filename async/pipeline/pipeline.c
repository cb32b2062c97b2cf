/* Creating and destroying a pipeline. Creation acquires all the queues, buffers and threads that
 * its runs will need. Runs start in run.c. */
#include "async/pipeline/pipeline.h"

#include "async/core/wait.h"
#include "pool/base/error.h"
#include "pool/base/versioned_struct.h"

#include <stdlib.h>
#include <string.h>

/* A default chunk is large enough to hide its bookkeeping, and small enough that the ring of slots
 * stays in cache. */
#define DEFAULT_CHUNK MIB
#define STAGED_CHUNK (4 * MIB) /* a driver costs more per chunk, and a link has no cache */
#define DEFAULT_DEPTH 4
#define MAX_COPYING_CORES 8 /* kernels run one at a time, and cannot keep up with more */
#define STREAMS 2           /* for a device with `copies_on_cores`: see slot_transfer.c */
#define MAX_DEPTH 1024
#define MAX_DEVICES 1024

/* Pool threads to reserve: one each for the source, the sink and the end of the run, and one for a
 * callback that the stage enqueues. */
#define THREADS 4
#define THREADS_PER_STREAM 2

static TAILQ_HEAD(, ferry_pipeline) pipelines = TAILQ_HEAD_INITIALIZER(pipelines);

static void release(ferry_pipeline *pipeline)
{
    endpoint_io_destroy(&pipeline->source);
    endpoint_io_destroy(&pipeline->sink);
    for (size_t i = 0; pipeline->slots && i < pipeline->slot_count; i++) {
        struct slot *slot = &pipeline->slots[i];
        if (slot->out && slot->out != slot->in)
            pool_free(slot->out);
        if (slot->in)
            pool_free(slot->in);
        if (slot->staging_buffer)
            pool_free(slot->staging_buffer);
    }

    engine_lock(); /* a device that is lost from here on must not see a half-freed group */
    for (size_t i = 0; i < pipeline->group.count; i++)
        pipeline->group.queues[i]->group = NULL;
    engine_unlock();
    if (pipeline->runs)
        queue_release(pipeline->runs);
    for (size_t i = 0; i < pipeline->group.count; i++)
        queue_release(pipeline->group.queues[i]);

    free(pipeline->group.queues);
    free(pipeline->slots);
    free(pipeline->carry);
    free(pipeline->initial_history);
    free(pipeline);
}

static ferry_status check_options(const ferry_pipeline_options *options)
{
    if (!options->stage)
        return fail(FERRY_INVALID, "a pipeline needs a stage");
    if (options->out_item_bytes == 0 && options->history > 0)
        return fail(FERRY_INVALID, "a pipeline with history cannot work in place; set "
                                   "out_item_bytes");
    if (options->depth > MAX_DEPTH)
        return fail(FERRY_INVALID, "a depth of %zu is more than the maximum, %d", options->depth,
                    MAX_DEPTH);
    if (!(options->max_latency >= 0))
        return fail(FERRY_INVALID, "max_latency is %g; give seconds, or 0 for no bound",
                    options->max_latency);
    return FERRY_OK;
}

static ferry_status check_devices(ferry_device *const *devices, size_t count)
{
    if (count == 0 || count > MAX_DEVICES)
        return fail(FERRY_INVALID, "a pipeline takes 1 to %d devices, not %zu", MAX_DEVICES, count);
    ferry_status status = check_given(devices, "the array of devices");
    for (size_t i = 0; status == FERRY_OK && i < count; i++)
        status = check_given(devices[i], "a device");
    return status;
}

static void choose_defaults(ferry_pipeline_options *options, ferry_device *const *devices,
                            size_t count)
{
    options->item_bytes = max_size(options->item_bytes, 1);
    if (options->depth == 0) /* on a CPU, each chunk in flight can keep one core copying */
        options->depth =
            max_size(DEFAULT_DEPTH, min_size(devices[0]->cores / count, MAX_COPYING_CORES));
    if (options->chunk_items > 0)
        return;
    /* The history is copied with every chunk, so a chunk should be several times as long as the
     * history. But the slots must take no more than half of a small pool. */
    size_t item = max_size(options->item_bytes, options->out_item_bytes);
    size_t bytes = !devices[0]->staging          ? DEFAULT_CHUNK
                   : devices[0]->copies_on_cores ? STAGED_CHUNK / 2
                                                 : STAGED_CHUNK;
    size_t items = max_size(bytes / item, min_size(options->history, SIZE_MAX / 4) * 4);
    for (size_t i = 0; i < count; i++)
        items = min_size(items, devices[i]->pool->limit / (4 * options->depth) / item);
    options->chunk_items = max_size(items, 1);
}

static ferry_status compute_sizes(ferry_pipeline *pipeline, size_t *in_bytes)
{
    const ferry_pipeline_options *options = &pipeline->options;
    size_t out_item = options->out_item_bytes > 0 ? options->out_item_bytes : options->item_bytes;
    if (__builtin_mul_overflow(options->history, options->item_bytes, &pipeline->history_bytes) ||
        __builtin_mul_overflow(options->chunk_items, options->item_bytes, &pipeline->chunk_bytes) ||
        __builtin_add_overflow(pipeline->history_bytes, pipeline->chunk_bytes, in_bytes) ||
        __builtin_mul_overflow(options->chunk_items, out_item, &pipeline->out_capacity) ||
        __builtin_add_overflow(pipeline->out_capacity, options->out_extra_bytes,
                               &pipeline->out_capacity))
        return fail(FERRY_INVALID,
                    "a chunk of %zu items and %zu of history is larger than any memory",
                    options->chunk_items, options->history);
    if (options->out_item_bytes == 0)
        *in_bytes = pipeline->out_capacity;
    return FERRY_OK;
}

static ferry_status add_queue(ferry_pipeline *pipeline, ferry_device *device, size_t backlog,
                              const char *label, ferry_queue **queue)
{
    ferry_status status = queue_create(device, backlog, label, queue);
    if (status == FERRY_OK)
        pipeline->group.queues[pipeline->group.count++] = *queue;
    return status;
}

/* Makes the runs, feed and drain queues, and the I/O state of the two endpoints. The number of
 * slots already bounds the library's own commands, so the queues that hold only those have an
 * unlimited backlog. */
static ferry_status make_endpoints(ferry_pipeline *pipeline, ferry_device *device)
{
    ferry_queue *feed, *drain;
    pipeline->group.queues =
        calloc(DEVICE_QUEUES + 3 * pipeline->slot_count, sizeof(ferry_queue *));
    ferry_status status = pipeline->group.queues ? FERRY_OK : fail_heap();
    if (status == FERRY_OK)
        status = queue_create(device, 0, "pipeline runs", &pipeline->runs);
    if (status == FERRY_OK)
        status = add_queue(pipeline, device, SIZE_MAX, "pipeline source", &feed);
    if (status == FERRY_OK)
        status = add_queue(pipeline, device, SIZE_MAX, "pipeline sink", &drain);
    if (status == FERRY_OK)
        status = endpoint_io_create(&pipeline->source, false, feed);
    return status == FERRY_OK ? endpoint_io_create(&pipeline->sink, true, drain) : status;
}

/* Makes the queues for the first slot of a stream. The stream's later slots share them. */
static ferry_status make_queues(ferry_pipeline *pipeline, ferry_device *device, struct slot *slot)
{
    ferry_status status = add_queue(pipeline, device, 0, "pipeline stage", &slot->queue);
    if (status != FERRY_OK || !device->staging)
        return status;
    if (device->copies_on_cores) {
        slot->uploads = slot->downloads = slot->queue;
        slot->queue->copies_slots = true;
        return status;
    }
    if ((status = add_queue(pipeline, device, SIZE_MAX, "pipeline upload", &slot->uploads)) ==
        FERRY_OK)
        status = add_queue(pipeline, device, SIZE_MAX, "pipeline download", &slot->downloads);
    if (status == FERRY_OK)
        slot->uploads->copies_slots = slot->downloads->copies_slots = true;
    return status;
}

static ferry_status make_buffers(ferry_pipeline *pipeline, struct slot *slot, size_t in_bytes)
{
    ferry_device *device = slot->queue->device;
    size_t out_bytes = pipeline->options.out_item_bytes > 0 ? pipeline->out_capacity : 0;
    ferry_status status = pool_alloc(device->pool, in_bytes, 0, OWNED_BY_PIPELINE, &slot->in);
    slot->out = slot->in;
    if (status == FERRY_OK && out_bytes > 0)
        status = pool_alloc(device->pool, out_bytes, 0, OWNED_BY_PIPELINE, &slot->out);
    size_t out_offset = out_bytes > 0 ? round_up(in_bytes, CACHE_LINE) : 0;
    if (status == FERRY_OK && device->staging)
        status = pool_alloc(device->staging, max_size(in_bytes, out_offset + out_bytes), 0,
                            OWNED_BY_PIPELINE, &slot->staging_buffer);
    if (status != FERRY_OK)
        return fail(status, "no room for %zu chunks of %zu items: %s", pipeline->options.depth,
                    pipeline->options.chunk_items, ferry_error());
    slot->in->stale_bytes = slot->out->stale_bytes = 0; /* stage.c zeroes them for each chunk */
    slot->host_in = slot->staging_buffer ? slot->staging_buffer->start.at : slot->in->start.at;
    slot->host_out = slot->staging_buffer ? slot->host_in + out_offset : slot->out->start.at;
    return FERRY_OK;
}

static ferry_status make_slots(ferry_pipeline *pipeline, ferry_device *const *devices,
                               size_t in_bytes)
{
    if (!(pipeline->slots = calloc(pipeline->slot_count, sizeof *pipeline->slots)))
        return fail_heap();
    ferry_status status = FERRY_OK;
    for (size_t i = 0; status == FERRY_OK && i < pipeline->slot_count; i++) {
        size_t device = i % pipeline->device_count;
        size_t streams = devices[device]->copies_on_cores ? STREAMS : 1;
        struct slot *slot = &pipeline->slots[i];
        struct slot *first = &pipeline->slots[i % (streams * pipeline->device_count)];
        *slot = (struct slot){pipeline,
                              device,
                              first->queue,
                              .uploads = first->uploads,
                              .downloads = first->downloads,
                              .woken = EVENT_INITIALIZER};
        if (slot == first)
            status = make_queues(pipeline, devices[device], slot);
        if (status == FERRY_OK)
            status = make_buffers(pipeline, slot, in_bytes);
        if (status == FERRY_OK && strategy_may_share(pipeline, devices[device]))
            status = add_queue(pipeline, devices[device], SIZE_MAX, "pipeline copies",
                               &slot->copy_queue);
    }
    return status;
}

static ferry_status make_carry(ferry_pipeline *pipeline)
{
    size_t bytes = pipeline->history_bytes;
    pipeline->carry = malloc(bytes + pipeline->options.item_bytes);
    pipeline->initial_history = calloc(bytes + 1, 1);
    if (!pipeline->carry || !pipeline->initial_history)
        return fail_heap();
    if (pipeline->options.initial_history)
        memcpy(pipeline->initial_history, pipeline->options.initial_history, bytes);
    return FERRY_OK;
}

static ferry_status reserve_threads(const ferry_pipeline *pipeline)
{
    size_t threads = THREADS + copy_queue_count(pipeline);
    for (size_t i = 0; i < pipeline->device_count; i++) {
        const struct slot *slot = &pipeline->slots[i];
        if (slot->uploads != slot->downloads)
            threads = THREADS + 3 * THREADS_PER_STREAM + 1;
    }
    engine_lock();
    ferry_status status = thread_pool_reserve((int)(threads + parallel_for_threads()));
    engine_unlock();
    return status;
}

/* Joins the queues into a group that fails together, times the devices' queues, and adds the
 * pipeline to the list. */
static void publish(ferry_pipeline *pipeline)
{
    struct queue_group *group = &pipeline->group;
    engine_lock();
    group->failed = run_queue_failed;
    pipeline->runs->waits_for_group = group;
    for (size_t i = 0; i < group->count; i++) {
        group->queues[i]->group = group;
        group->queues[i]->timed |=
            i >= DEVICE_QUEUES && i < group->count - copy_queue_count(pipeline);
    }
    TAILQ_INSERT_TAIL(&pipelines, pipeline, link);
    engine_unlock();
}

ferry_status ferry_pipeline_create(ferry_device *const *devices, size_t count,
                                   const ferry_pipeline_options *given, ferry_pipeline **result)
{
    ferry_pipeline_options options;
    ferry_status status = check_given(result, "the place for the pipeline");
    if (status == FERRY_OK)
        status = check_devices(devices, count);
    if (status == FERRY_OK)
        status = versioned_struct_read(&options, sizeof options, given);
    if (status != FERRY_OK || (status = check_options(&options)) != FERRY_OK)
        return status;
    choose_defaults(&options, devices, count);

    ferry_pipeline *pipeline = calloc(1, sizeof *pipeline);
    if (!pipeline)
        return fail_heap();
    pipeline->options = options;
    pipeline->device_count = count;
    pipeline->slot_count = count * options.depth;

    size_t in_bytes;
    status = compute_sizes(pipeline, &in_bytes);
    if (status == FERRY_OK)
        status = make_endpoints(pipeline, devices[0]);
    if (status == FERRY_OK)
        status = make_slots(pipeline, devices, in_bytes);
    if (status == FERRY_OK)
        status = make_carry(pipeline);
    if (status == FERRY_OK)
        status = reserve_threads(pipeline);
    if (status != FERRY_OK) {
        release(pipeline);
        return status;
    }
    publish(pipeline);
    *result = pipeline;
    return FERRY_OK;
}

/* Cancels any run, waits for it and frees the pipeline. Called with the engine lock, and returns
 * without it. */
static void destroy(ferry_pipeline *pipeline)
{
    TAILQ_REMOVE(&pipelines, pipeline, link);
    for (size_t i = 0; i < pipeline->group.count; i++)
        pipeline->group.queues[i]->being_released = true;
    run_cancel(pipeline, "the pipeline was destroyed during the run");
    queue_wait_until_idle(pipeline->runs);
    for (size_t i = 0; i < pipeline->group.count; i++)
        queue_wait_until_idle(pipeline->group.queues[i]);
    engine_unlock();
    release(pipeline);
}

ferry_status ferry_pipeline_destroy(ferry_pipeline *pipeline)
{
    ferry_status status = check_given(pipeline, "the pipeline");
    if (status != FERRY_OK)
        return status;
    engine_lock();
    status = queue_check_wait(pipeline->runs);
    if (status == FERRY_OK)
        destroy(pipeline);
    else
        engine_unlock();
    return status;
}

static bool uses(const ferry_pipeline *pipeline, const ferry_device *device)
{
    for (size_t i = 0; i < pipeline->group.count; i++)
        if (pipeline->group.queues[i]->device == device)
            return true;
    return false;
}

ferry_status pipelines_check_wait(ferry_device *device)
{
    ferry_status status = FERRY_OK;
    ferry_pipeline *pipeline;
    TAILQ_FOREACH(pipeline, &pipelines, link)
        if (status == FERRY_OK && uses(pipeline, device))
            status = queue_check_wait(pipeline->runs);
    return status;
}

void pipelines_destroy(ferry_device *device)
{
    for (;;) {
        engine_lock();
        ferry_pipeline *pipeline = TAILQ_FIRST(&pipelines);
        while (pipeline && !uses(pipeline, device))
            pipeline = TAILQ_NEXT(pipeline, link);
        if (!pipeline)
            break;
        destroy(pipeline);
    }
    engine_unlock();
}
