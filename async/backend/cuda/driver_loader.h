/* NVIDIA's driver, which is loaded when it is first asked for and then stays. No lock is needed. */
#ifndef ASYNC_BACKEND_CUDA_DRIVER_LOADER_H
#define ASYNC_BACKEND_CUDA_DRIVER_LOADER_H

#include "async/backend/cuda/driver_api.h"
#include "pool/base/base.h"

/* Filled in once cuda_start() has succeeded. */
extern struct cuda_api cu;

/* Loads and initialises the driver. FERRY_UNAVAILABLE if there is none, or it has no GPU. */
ferry_status cuda_start(unsigned *gpus);

/* Whether the error has ended the context for good. */
bool cuda_is_sticky(cu_result result);

/* Sets the thread's error to the message followed by the driver's words. The status is
 * FERRY_DEVICE_LOST for a sticky error, FERRY_NO_MEMORY for a shortage, and else `usual`. */
ferry_status cuda_fail(cu_result result, ferry_status usual, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* FERRY_OK, or cuda_fail(). */
static inline ferry_status cuda_check(cu_result result, const char *cannot)
{
    return result == CU_OK ? FERRY_OK : cuda_fail(result, FERRY_IO, "cannot %s", cannot);
}

#endif
