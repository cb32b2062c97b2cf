/* Loads NVRTC when source is first built, and never unloads it. Callers need no lock. */
#ifndef ASYNC_BACKEND_CUDA_NVRTC_H
#define ASYNC_BACKEND_CUDA_NVRTC_H

#include "async/backend/cuda/driver_api.h"
#include "async/os/install_dir.h"
#include "pool/base/base.h"

struct nvrtc {
    struct nvrtc_api api;
    int major, minor;
    struct path headers; /* the toolkit's, such as <cuda_fp16.h>; "" if none were found */
};

/* Returns FERRY_UNAVAILABLE if no suitable NVRTC is installed. `driver_version` is the result of
 * cuDriverGetVersion(). */
ferry_status nvrtc_get(int driver_version, const struct nvrtc **nvrtc);

#endif
