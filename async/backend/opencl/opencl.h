/* The `opencl` backend. */
#ifndef ASYNC_BACKEND_OPENCL_OPENCL_H
#define ASYNC_BACKEND_OPENCL_OPENCL_H

#include "async/core/device.h"

extern const struct backend_ops opencl_device;

#endif
