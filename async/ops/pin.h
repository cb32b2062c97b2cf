/* What ferry_close() needs to release the caller's memory that a device has pinned. */
#ifndef ASYNC_OPS_PIN_H
#define ASYNC_OPS_PIN_H

#include <ferry.h>

/* Unpins all ranges. Called without the engine lock, when the device has no commands left. */
void pins_release(ferry_device *device);

#endif
