/* The definitions of <ferry/kernel.h> for `cuda`, compiled by NVRTC or nvcc. */
#ifndef FERRY_KERNEL_CUDA_H
#define FERRY_KERNEL_CUDA_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>

/* Not extern "C": the library reads the parameters' types from the mangled name. */
#define FERRY_KERNEL __global__
#define FERRY_FUNCTION static inline __device__
#define FERRY_GLOBAL

/* Internal. These return this thread's index in the whole grid, and the number of threads. */
static inline __device__ uint64_t ferry_thread_(void)
{
    uint64_t block = ((uint64_t)blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    return block * (blockDim.x * blockDim.y * blockDim.z) + thread;
}

static inline __device__ uint64_t ferry_threads_(void)
{
    return (uint64_t)gridDim.x * gridDim.y * gridDim.z * (blockDim.x * blockDim.y * blockDim.z);
}

#define FERRY_FOR(i, n) for (uint64_t i = ferry_thread_(); i < (uint64_t)(n); i += ferry_threads_())

#endif
