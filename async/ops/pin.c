/* ferry_pin() and ferry_unpin(). The checks are here, so that every device gives the same
 * errors. */
#include "async/ops/pin.h"

#include "async/core/device.h"
#include "pool/base/error.h"

#include <stdlib.h>

struct pin {
    struct mapping range;
    void *handle;
};

static ferry_status add_pin(ferry_device *device, void *host, size_t bytes)
{
    const struct mapping *other = range_table_find(&device->pins, host, bytes);
    if (other)
        return fail(FERRY_OVERLAP, "%zu bytes at %p overlap the pinned %zu bytes at %p", bytes,
                    host, other->bytes, (void *)other->host);
    struct pin *pin = malloc(sizeof *pin);
    if (!pin)
        return fail_heap();
    *pin = (struct pin){.range = {.host = host, .bytes = bytes}};
    ferry_status status =
        device->backend->pin ? device->backend->pin(device, host, bytes, &pin->handle) : FERRY_OK;
    if (status == FERRY_OK)
        range_table_insert(&device->pins, &pin->range);
    else
        free(pin);
    return status;
}

ferry_status ferry_pin(ferry_device *device, void *host, size_t bytes)
{
    ferry_status status = check_given(device, "the device");
    if (status != FERRY_OK || (status = check_host_range(host, bytes)) != FERRY_OK)
        return status;
    if (bytes == 0)
        return fail(FERRY_INVALID, "a range of no bytes cannot be pinned");
    pthread_mutex_lock(&device->pin_lock);
    status = add_pin(device, host, bytes);
    pthread_mutex_unlock(&device->pin_lock);
    return status;
}

static void remove_pin(ferry_device *device, struct mapping *range)
{
    struct pin *pin = CONTAINER_OF(range, struct pin, range);
    range_table_remove(&device->pins, range);
    if (device->backend->unpin)
        device->backend->unpin(device, range->host, pin->handle);
    free(pin);
}

ferry_status ferry_unpin(ferry_device *device, void *host)
{
    ferry_status status = check_given(device, "the device");
    if (status != FERRY_OK)
        return status;
    pthread_mutex_lock(&device->pin_lock);
    struct mapping *range = range_table_find(&device->pins, host, 1);
    if (range && range->host == host)
        remove_pin(device, range);
    else
        status = fail(FERRY_NOT_PRESENT, "no range that ferry_pin() pinned starts at %p", host);
    pthread_mutex_unlock(&device->pin_lock);
    return status;
}

void pins_release(ferry_device *device)
{
    for (struct mapping *range; (range = range_table_find(&device->pins, NULL, SIZE_MAX));)
        remove_pin(device, range);
}
