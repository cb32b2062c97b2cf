/* The pools of a device, each with the queues that warm it. All are called without the lock. */
#ifndef ASYNC_DEVICE_POOLS_H
#define ASYNC_DEVICE_POOLS_H

#include "async/core/device.h"

/* The steps of closing a device, in order. */
ferry_status device_pools_check_wait(ferry_device *device);
void device_pools_stop_warming(ferry_device *device);
void device_pools_release(ferry_device *device);

/* Without the lock, after a restart. */
void device_pools_resume_warming(ferry_device *device);

#endif
