/* The `opencl` device. */
#ifndef ASYNC_BACKEND_OPENCL_OPENCL_H
#define ASYNC_BACKEND_OPENCL_OPENCL_H

#include "async/core/device.h"

extern const struct device_kind opencl_device;

#endif
