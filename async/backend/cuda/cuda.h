/* The `cuda` backend. */
#ifndef ASYNC_BACKEND_CUDA_CUDA_H
#define ASYNC_BACKEND_CUDA_CUDA_H

#include "async/core/device.h"

extern const struct backend_ops cuda_device;

#endif
