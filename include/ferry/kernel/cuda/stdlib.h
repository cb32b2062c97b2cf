/* <stdlib.h> for NVRTC, which has malloc(), free() and the abs() family built in. */
#ifndef FERRY_KERNEL_CUDA_STDLIB_H
#define FERRY_KERNEL_CUDA_STDLIB_H

/* `restrict` is a macro only when a .c file is being built. */
#ifdef restrict

/* NVRTC compiles C++. This type converts to any pointer without a cast, as void * does in C. */
struct ferry_memory_ {
    void *at;
    template <class T> __device__ operator T *() const
    {
        return (T *)at;
    }
    template <class T> explicit __device__ operator T() const
    {
        return (T)at;
    }
};

static inline __device__ ferry_memory_ ferry_malloc_(size_t bytes)
{
    return {malloc(bytes)};
}

static inline __device__ ferry_memory_ ferry_calloc_(size_t count, size_t size)
{
    void *at = size > 0 && count > ~(size_t)0 / size ? nullptr : malloc(count * size);
    return {at ? memset(at, 0, count * size) : at};
}

#undef malloc
#define malloc(bytes) ferry_malloc_(bytes)
#define calloc(count, size) ferry_calloc_(count, size)
#define abort() __trap()

#endif
#endif
