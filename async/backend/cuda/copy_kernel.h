/* A copy that the GPU's cores make, for what the driver's copy calls refuse. All in a context. */
#ifndef ASYNC_BACKEND_CUDA_COPY_KERNEL_H
#define ASYNC_BACKEND_CUDA_COPY_KERNEL_H

#include "async/backend/cuda/driver_api.h"

struct copy_kernel {
    cu_module module;
    cu_function by_width[3]; /* of 16, 4 and 1 bytes */
    cu_result missing;       /* why it could not be loaded */
};

/* Both sides are addresses that a kernel can use. */
struct copy_rows {
    cu_address to, from;
    size_t bytes, rows, to_pitch, from_pitch;
};

extern const char copy_kernel_ptx[];

/* Fails only with a sticky error, or for want of memory, which may pass. Any other error is kept
 * for a copy that needs the kernel. */
cu_result copy_kernel_load(struct copy_kernel *kernel);

cu_result copy_kernel_launch(const struct copy_kernel *kernel, cu_stream stream,
                             struct copy_rows copy);

#endif
