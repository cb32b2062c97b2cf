/* FERRY_DEBUG, and pools under a tool that watches the heap. */
#ifndef ASYNC_DEVICE_DEBUG_H
#define ASYNC_DEVICE_DEBUG_H

#include "async/core/device.h"

/* Without the lock. Chooses the guard of a new pool; the device's own is the first. */
ferry_status debug_configure(ferry_device *device, ferry_pool *pool);

/* Without the lock. Prints the buffers that the program has left in a pool. */
void debug_list_unfreed(ferry_pool *pool);

#endif
