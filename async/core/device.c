/* The calls between the queues and the backend of an open device, and the public functions
 * ferry_adopt() and ferry_device_describe(). */
#include "async/core/device.h"

#include "async/core/scheduler.h"
#include "async/os/cores.h"
#include "async/os/vector_copy.h"
#include "pool/base/error.h"
#include "pool/base/versioned_struct.h"

void device_use_cores(ferry_device *device, size_t cores)
{
    device->cores_given = cores != 0;
    device->cores = cores == 0 || cores == FERRY_ALL_CORES ? cores_usable() : cores;
}

/* Step 7 of a launch (see async/ops/launch.c), and the last that all devices share. Next is the
 * `submit` member of the device's struct backend_ops, in its folder under async/backend/. */
bool device_submit(ferry_device *device, struct command *command)
{
    ferry_queue *queue = command->queue;
    if (queue->needs_retry)
        return false;
    if (device->backend->submit(device, command))
        return true;
    queue->needs_retry = true;
    TAILQ_INSERT_TAIL(&device->retry_queues, queue, retry_link);
    return false;
}

static void remove_from_retry_list(ferry_queue *queue)
{
    TAILQ_REMOVE(&queue->device->retry_queues, queue, retry_link);
    queue->needs_retry = false;
}

/* Lets the queues that found the device full try again, oldest first. It stops as soon as the
 * device is full again, because the other queues would only be refused. */
static void retry_submissions(struct deferred *retry)
{
    ferry_device *device = CONTAINER_OF(retry, ferry_device, retry);
    for (ferry_queue *queue; (queue = TAILQ_FIRST(&device->retry_queues));) {
        remove_from_retry_list(queue);
        queue_advance(&queue->advance);
        if (queue->needs_retry)
            break;
    }
}

void device_has_room(ferry_device *device)
{
    device->retry.run = retry_submissions;
    if (!TAILQ_EMPTY(&device->retry_queues))
        engine_defer(&device->retry);
}

void device_has_room_for(ferry_queue *queue)
{
    if (!queue->needs_retry)
        return;
    remove_from_retry_list(queue);
    engine_defer(&queue->advance);
}

void device_lose(ferry_device *device, struct failure *failure)
{
    failure_release(device->lost); /* a restarted device can be lost again */
    device->lost = failure_retain(failure);
    ferry_queue *queue;
    TAILQ_FOREACH(queue, &device->queues, link)
        queue_fail(queue, failure);
}

void device_regain(ferry_device *device)
{
    failure_release(device->lost);
    device->lost = NULL;
    device_has_room(device);
}

ferry_status device_find_buffer(ferry_device *device, ferry_buffer handle, struct buffer **buffer)
{
    ferry_status status = buffer_find(handle, buffer);
    if (status == FERRY_OK && device_of(*buffer) != device)
        return fail(FERRY_INVALID, "the buffer is on a different device from the queue; copy its "
                                   "bytes with ferry_copy()");
    return status;
}

ferry_status ferry_adopt(ferry_device *device, uint64_t device_address, size_t bytes,
                         ferry_buffer *handle)
{
    ferry_status status = check_given(device, "the device");
    if (status != FERRY_OK ||
        (status = check_given(handle, "the place for the buffer")) != FERRY_OK)
        return status;
    if (!(device->memory.features & FERRY_POINTERS))
        return fail(FERRY_UNSUPPORTED, "%s has no addresses to adopt", device->memory.name);
    if ((device_address == 0 && bytes > 0) || !range_fits(device_address, bytes, PTRDIFF_MAX))
        return fail(FERRY_INVALID, "no memory has %zu bytes at device address 0x%zx", bytes,
                    (size_t)device_address);
    struct buffer *buffer;
    status = pool_adopt(device->pool, device_address, bytes, &buffer);
    if (status == FERRY_OK)
        handle->id = buffer->last_id;
    return status;
}

ferry_status ferry_device_describe(ferry_device *device, ferry_device_info *info)
{
    ferry_status status = check_given(device, "the device");
    if (status != FERRY_OK)
        return status;
    engine_lock();
    engine_catch_up();
    ferry_device_info ours = {
        .name = device->memory.name,
        .features = device->memory.features,
        .max_buffer = device->memory.max_buffer,
        .pid = device->pid,
        .bytes_to_device = device->bytes_to_device,
        .bytes_to_host = device->bytes_to_host,
        .launches = device->launches,
        .cores = device->cores,
        .copy_path = vector_copy_path(),
    };
    engine_unlock();
    return versioned_struct_write(info, &ours, sizeof ours);
}
