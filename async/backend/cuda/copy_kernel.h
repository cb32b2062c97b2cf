/* A kernel that makes the copies which the driver's copy calls cannot. Call these functions with
 * the GPU's context current. */
#ifndef ASYNC_BACKEND_CUDA_COPY_KERNEL_H
#define ASYNC_BACKEND_CUDA_COPY_KERNEL_H

#include "async/backend/cuda/driver_api.h"

struct copy_kernel {
    cu_module module;
    cu_function by_width[3]; /* for words of 16, 4 and 1 bytes */
    cu_result load_result;   /* CU_OK, or why the kernel could not be loaded */
};

/* Both sides are addresses that a kernel can use. */
struct copy_rows {
    cu_address to, from;
    size_t bytes, rows, to_pitch, from_pitch;
};

extern const char copy_kernel_ptx[];

/* Fails only with a sticky error or a lack of memory, which may be temporary. Any other error is
 * stored, and copy_kernel_launch() returns it. */
cu_result copy_kernel_load(struct copy_kernel *kernel);

cu_result copy_kernel_launch(const struct copy_kernel *kernel, cu_stream stream,
                             struct copy_rows copy);

#endif
