/* What ferry_close() needs to release a device's kernels. */
#ifndef ASYNC_OPS_KERNEL_LOAD_H
#define ASYNC_OPS_KERNEL_LOAD_H

#include "async/core/kernel.h"

/* Frees the records of the kernels that are still loaded. Called after the backend's close(),
 * without the engine lock. */
void kernels_release(ferry_device *device);

#endif
