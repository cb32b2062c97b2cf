/* Short ways to change the table of the fixture's device, and to look at its copies. */
#ifndef FERRY_TESTS_MAPPED_H
#define FERRY_TESTS_MAPPED_H

#include "fixture.h"

/* Each enqueues on `queue`, and gives the call's own status. */
#define MAP(...) ferry_map(queue, FERRY_ARGS(__VA_ARGS__), NULL)
#define UPDATE(...) ferry_update(queue, FERRY_ARGS(__VA_ARGS__), NULL)
#define UNMAP(...) ferry_unmap(queue, FERRY_ARGS(__VA_ARGS__), NULL)

/* Each finishes `queue` first. MOVED checks the bytes copied so far in each direction, and
 * NOTHING_IS_MAPPED checks that the table is empty. */
#define MOVED(to_device, to_host)                                                                  \
    (OK(ferry_finish(queue)), EQUAL(device_info(device).bytes_to_device, to_device),               \
     EQUAL(device_info(device).bytes_to_host, to_host))
#define NOTHING_IS_MAPPED()                                                                        \
    (OK(ferry_finish(queue)), EQUAL(pool_info(ferry_device_pool(device)).buffers, 0))

#define ERROR_NAMES(address) ERROR_SAYS(scratch_format("%p", (const void *)(address)))

bool is_mapped(const void *host);

/* Where a kernel finds `host`. */
uint64_t address_on_device(const void *host);

/* The bytes of a range's device copy, as they are, in scratch memory. Finishes `queue`. */
void *copy_on_device(const void *host, size_t bytes);

/* Launches a kernel that adds `value` to the first `count` words of `words`. */
ferry_status add_to(ferry_arg words, size_t count, uint32_t value);

#endif
