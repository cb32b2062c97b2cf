/* Places a workload in a pinned pool. */
#include "bench/harness/pinned.h"

void *pinned_address(ferry_buffer buffer)
{
    ferry_buffer_info info = {.struct_size = sizeof info};
    must(ferry_buffer_describe(buffer, &info));
    return info.host_address;
}

bool pinned_workload(ferry_device *device, size_t bytes, struct workload *work)
{
    ferry_pool_options options = {.struct_size = sizeof options, .flags = FERRY_PINNED};
    ferry_pool *pool;
    ferry_buffer in, out;
    must(ferry_pool_create(device, &options, &pool));
    if (!fits(ferry_alloc(pool, bytes, 0, &in)) || !fits(ferry_alloc(pool, bytes, 0, &out)))
        return false;
    *work = workload_place(pinned_address(in), pinned_address(out), bytes);
    return true;
}
