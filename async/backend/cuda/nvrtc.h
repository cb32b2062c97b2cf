/* NVRTC, which is loaded when source is first built and then stays. No lock is needed. */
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

/* FERRY_UNAVAILABLE if there is none. `driver_version` is as cuDriverGetVersion() gives it. */
ferry_status nvrtc_get(int driver_version, const struct nvrtc **nvrtc);

#endif
