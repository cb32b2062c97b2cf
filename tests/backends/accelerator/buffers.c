/* Implements the helpers that buffers.h declares. */
#include "buffers.h"

#include <string.h>

size_t beyond_the_ring(void)
{
#ifdef TEST_SANITIZED
    /* Sanitizers make every byte slow, and once round the ring is enough. */
    const size_t mebibytes = 18;
#else
    const size_t mebibytes = 41;
#endif
    return (device_has(FERRY_HOST_VISIBLE) ? 5 : mebibytes) * MIB + 4099;
}

ferry_pool *new_pinned_pool(size_t reserve, size_t limit)
{
    ferry_pool *made;
    OK(ferry_pool_create(
        device,
        SIZED(ferry_pool_options, .reserve = reserve, .limit = limit, .flags = FERRY_PINNED),
        &made));
    return made;
}

uint8_t *host_address(ferry_buffer buffer)
{
    uint8_t *address = buffer_info(buffer).host_address;
    HOLDS(address);
    return address;
}

ferry_buffer new_pinned(const void *content, size_t bytes)
{
    ferry_buffer made = new_buffer(new_pinned_pool(0, 0), bytes);
    if (content)
        memcpy(host_address(made), content, bytes);
    else
        memset(host_address(made), 0, bytes);
    return made;
}

ferry_buffer new_holding(ferry_device *on, const void *content, size_t bytes)
{
    ferry_buffer made = new_buffer(ferry_device_pool(on), bytes);
    ferry_queue *filler = new_queue(on);
    OK(ferry_write(filler, made, 0, content, bytes, NULL));
    OK(ferry_queue_destroy(filler));
    return made;
}

uint8_t *content_of(ferry_queue *on, ferry_buffer buffer)
{
    size_t bytes = buffer_info(buffer).bytes;
    uint8_t *content = scratch_zeros(bytes);
    OK(ferry_read(on, content, buffer, 0, bytes, NULL));
    OK(ferry_finish(on));
    return content;
}
