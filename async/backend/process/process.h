/* The `process` device. */
#ifndef ASYNC_BACKEND_PROCESS_PROCESS_H
#define ASYNC_BACKEND_PROCESS_PROCESS_H

#include "async/core/device.h"

extern const struct backend_ops process_device;

#endif
