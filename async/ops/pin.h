/* The caller's memory that a device has pinned. */
#ifndef ASYNC_OPS_PIN_H
#define ASYNC_OPS_PIN_H

#include <ferry.h>

/* Without the lock, when no work is left. */
void pins_release(ferry_device *device);

#endif
