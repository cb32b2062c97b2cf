/* The kernels that a device has loaded. */
#ifndef ASYNC_OPS_KERNEL_LOAD_H
#define ASYNC_OPS_KERNEL_LOAD_H

#include "async/core/kernel.h"

/* Without the lock, once the device has closed. */
void kernels_release(ferry_device *device);

#endif
