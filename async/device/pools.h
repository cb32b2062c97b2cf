/* What closing and restarting a device do to its pools. All are called without the engine lock. */
#ifndef ASYNC_DEVICE_POOLS_H
#define ASYNC_DEVICE_POOLS_H

#include "async/core/device.h"

/* ferry_close() calls these in order. They refuse a close that would deadlock, cancel warming that
 * nothing waits for, and destroy the pools. */
ferry_status device_pools_check_wait(ferry_device *device);
void device_pools_stop_warming(ferry_device *device);
void device_pools_release(ferry_device *device);

/* After a restart, warms again the pools whose warming the loss of the device interrupted. */
void device_pools_resume_warming(ferry_device *device);

#endif
