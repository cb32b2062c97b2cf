/* The checks that a pool gets under FERRY_DEBUG, or under a tool that watches the heap. */
#ifndef ASYNC_DEVICE_DEBUG_H
#define ASYNC_DEVICE_DEBUG_H

#include "async/core/device.h"

/* Chooses the checks of a new pool. The device's own pool comes first and reads FERRY_DEBUG; later
 * pools copy its setting. Called without the engine lock. */
ferry_status debug_configure(ferry_device *device, ferry_pool *pool);

/* Prints the buffers that the program has not freed. Called without the engine lock. */
void debug_list_unfreed(ferry_pool *pool);

#endif
