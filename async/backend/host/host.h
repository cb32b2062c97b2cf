/* The `host` device. */
#ifndef ASYNC_BACKEND_HOST_HOST_H
#define ASYNC_BACKEND_HOST_HOST_H

#include "async/core/device.h"

extern const struct backend_ops host_device;

#endif
