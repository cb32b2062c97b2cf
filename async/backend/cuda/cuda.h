/* The `cuda` device. */
#ifndef ASYNC_BACKEND_CUDA_CUDA_H
#define ASYNC_BACKEND_CUDA_CUDA_H

#include "async/core/device.h"

extern const struct device_kind cuda_device;

#endif
