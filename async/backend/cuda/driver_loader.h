/* Loads NVIDIA's driver on first use, and never unloads it. Callers need no lock. */
#ifndef ASYNC_BACKEND_CUDA_DRIVER_LOADER_H
#define ASYNC_BACKEND_CUDA_DRIVER_LOADER_H

#include "async/backend/cuda/driver_api.h"
#include "pool/base/base.h"

/* Filled in once cuda_start() has succeeded. */
extern struct cuda_api cu;

/* Loads and initialises the driver, and counts the GPUs. Returns FERRY_UNAVAILABLE if there is no
 * driver or no GPU. */
ferry_status cuda_start(unsigned *gpus);

/* Whether the error is sticky: one that leaves the context permanently unusable. */
bool cuda_is_sticky(cu_result result);

/* Sets the thread's error to the message followed by the driver's description of `result`. Returns
 * FERRY_DEVICE_LOST for a sticky error, FERRY_NO_MEMORY for a lack of memory, and otherwise
 * `usual`. */
ferry_status cuda_fail(cu_result result, ferry_status usual, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Returns FERRY_OK for CU_OK. Otherwise it fails with the message "cannot `action`". */
static inline ferry_status cuda_check(cu_result result, const char *action)
{
    return result == CU_OK ? FERRY_OK : cuda_fail(result, FERRY_IO, "cannot %s", action);
}

#endif
