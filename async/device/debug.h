/* FERRY_DEBUG, and pools under a tool that watches the heap. */
#ifndef ASYNC_DEVICE_DEBUG_H
#define ASYNC_DEVICE_DEBUG_H

#include "async/ops/launch.h"

/* Without the lock. Chooses the guard of a new pool; the device's own is the first. */
ferry_status debug_configure(ferry_device *device, ferry_pool *pool);

/* Without the lock. Prints the buffers that the program has left in a pool. */
void debug_list_unfreed(ferry_pool *pool);

/* Adds a step that fails if a canary of the launch's memory has changed, before it `has_run` or
 * after. */
void debug_add_inspection(struct piece *piece, const struct launch *launch, bool has_run);

/* With the lock. Whether a WORK_STEP is such an inspection, for a launch of that kernel. */
bool debug_inspects(const struct work *step, const ferry_kernel *kernel);

#endif
