/* The definitions of <ferry/kernel.h> for `opencl`. The library defines FERRY_FROM_C_ for every
 * file except a .cl file. For those files it also defines FERRY_ON_CPU_ if the device is a CPU. */
#ifndef FERRY_KERNEL_OPENCL_H
#define FERRY_KERNEL_OPENCL_H

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#include <ferry/kernel/opencl/integers.h>
#include <ferry/kernel/opencl/maths.h>

#define FERRY_KERNEL __kernel
#define FERRY_FUNCTION static inline
#define FERRY_GLOBAL __global

static inline uint64_t ferry_thread_(void)
{
    return ((uint64_t)get_global_id(2) * get_global_size(1) + get_global_id(1)) *
               get_global_size(0) +
           get_global_id(0);
}

static inline uint64_t ferry_threads_(void)
{
    return (uint64_t)get_global_size(0) * get_global_size(1) * get_global_size(2);
}

#ifdef FERRY_ON_CPU_
/* Each work-item gets one run of consecutive iterations. Returns the first iteration of `thread`'s
 * run. Long runs are rounded up to a multiple of 64, so that each starts on a whole vector. */
static inline uint64_t ferry_run_(uint64_t thread, uint64_t n)
{
    uint64_t run = n / ferry_threads_() + (n % ferry_threads_() != 0);
    return min(thread * (run < 1024 ? run : (run + 63) / 64 * 64), n);
}

/* A CPU's compiler vectorises consecutive iterations, but not a loop that strides by the grid. */
#define FERRY_FOR(i, n)                                                                            \
    _Pragma("clang loop vectorize(assume_safety)") for (uint64_t i = ferry_run_(ferry_thread_(),   \
                                                                                (uint64_t)(n)),    \
                                                        ferry_end_ = ferry_run_(                   \
                                                            ferry_thread_() + 1, (uint64_t)(n));   \
                                                        i < ferry_end_; i++)
#else
#define FERRY_FOR(i, n)                                                                            \
    for (uint64_t i = ferry_thread_(), ferry_stride_ = ferry_threads_(); i < (uint64_t)(n);        \
         i += ferry_stride_)
#endif

#ifdef FERRY_FROM_C_
#include <ferry/kernel/opencl/names.h>
#endif

#endif
