/* Looks at mappings through ferry_lookup(), so that no check depends on the calls under test. */
#include "mapped.h"

bool is_mapped(const void *host)
{
    ferry_status status = ferry_lookup(device, host, &(ferry_buffer){0}, &(size_t){0});
    HOLDS(status == FERRY_OK || status == FERRY_NOT_PRESENT);
    return status == FERRY_OK;
}

uint64_t address_on_device(const void *host)
{
    ferry_buffer buffer;
    size_t offset;
    OK(ferry_lookup(device, host, &buffer, &offset));
    return buffer_info(buffer).device_address + offset;
}

void *copy_on_device(const void *host, size_t bytes)
{
    ferry_buffer buffer;
    size_t offset;
    void *copy = scratch_zeros(bytes);
    OK(ferry_lookup(device, host, &buffer, &offset));
    OK(ferry_read(queue, copy, buffer, offset, bytes, NULL));
    OK(ferry_finish(queue));
    return copy;
}

ferry_status add_to(ferry_arg words, size_t count, uint32_t value)
{
    return ferry_launch(queue, portable_kernel(device, "add"), count,
                        FERRY_ARGS(words, ferry_u32(value), ferry_u64(count)), NULL);
}
