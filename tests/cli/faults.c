/* Linked between the command and the library. $SHORT_WRITE is the number of the ferry_write() that
 * drops its last byte, and $POOL_LIMIT the limit of every pool. */
#include <ferry.h>
#include <stdlib.h>

__typeof__(ferry_write) __real_ferry_write, __wrap_ferry_write;
__typeof__(ferry_open) __real_ferry_open, __wrap_ferry_open;
__typeof__(ferry_pool_create) __real_ferry_pool_create, __wrap_ferry_pool_create;

static size_t setting(const char *name)
{
    const char *text = getenv(name);
    return text ? strtoul(text, NULL, 10) : 0;
}

ferry_status __wrap_ferry_write(ferry_queue *queue, ferry_buffer to, size_t to_offset,
                                const void *from, size_t bytes, ferry_signal *done)
{
    static _Atomic size_t writes;
    if (++writes == setting("SHORT_WRITE"))
        bytes--;
    return __real_ferry_write(queue, to, to_offset, from, bytes, done);
}

ferry_status __wrap_ferry_open(const char *name, const ferry_device_options *options,
                               ferry_device **device)
{
    ferry_device_options limited =
        options ? *options : (ferry_device_options){.struct_size = sizeof limited};
    limited.limit = setting("POOL_LIMIT");
    return __real_ferry_open(name, &limited, device);
}

ferry_status __wrap_ferry_pool_create(ferry_device *device, const ferry_pool_options *options,
                                      ferry_pool **pool)
{
    ferry_pool_options limited =
        options ? *options : (ferry_pool_options){.struct_size = sizeof limited};
    limited.limit = setting("POOL_LIMIT");
    return __real_ferry_pool_create(device, &limited, pool);
}
