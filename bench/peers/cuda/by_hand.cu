/* Written with the runtime API, but for the launch whose latency is measured, which goes straight
 * to the driver. */
#include "bench/peers/cuda/by_hand.h"

#include <cuda.h>
#include <cuda_runtime.h>
#include <dlfcn.h>
#include <err.h>
#include <stdlib.h>

enum { THREADS = 256 };

static __global__ void light(uint32_t *x, uint64_t n, uint32_t a, uint32_t b)
{
    uint64_t i = (uint64_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        x[i] = x[i] * a + b;
}

static uint32_t factor, offset;
static cudaStream_t upload, compute, download;
static uint32_t *item;

static struct slot {
    uint32_t *buffer;
    cudaEvent_t uploaded, computed, downloaded;
} slots[BY_HAND_DEPTH_MAX];
static size_t slot_count, chunk_bytes;

/* Found at run time, so that the program starts, and says what is missing, with no driver. */
static decltype(cuLaunchKernel) *launch_kernel;
static decltype(cuStreamSynchronize) *synchronize;

static void check(cudaError_t status, const char *call)
{
    if (status != cudaSuccess)
        errx(EXIT_FAILURE, "%s failed: %s", call, cudaGetErrorString(status));
}

#define CALL(function, ...) check(function(__VA_ARGS__), #function)

/* False if an allocation found no room. */
static bool fits(cudaError_t status, const char *call)
{
    if (status == cudaErrorMemoryAllocation) {
        cudaGetLastError();
        return false;
    }
    check(status, call);
    return true;
}

static void *driver_function(const char *name)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    void *function = driver ? dlsym(driver, name) : NULL;
    if (!function)
        errx(EXIT_FAILURE, "cannot find %s: %s", name, dlerror());
    return function;
}

static void step(cudaStream_t stream, uint32_t *buffer, size_t bytes)
{
    size_t items = bytes / sizeof *buffer;
    unsigned blocks = (unsigned)((items + THREADS - 1) / THREADS);
    light<<<blocks, THREADS, 0, stream>>>(buffer, items, factor, offset);
    check(cudaGetLastError(), "a launch");
}

void by_hand_open(int ordinal, uint32_t a, uint32_t b)
{
    factor = a;
    offset = b;
    CALL(cudaSetDevice, ordinal);
    launch_kernel = (decltype(launch_kernel))driver_function("cuLaunchKernel");
    synchronize = (decltype(synchronize))driver_function("cuStreamSynchronize");

    CALL(cudaStreamCreateWithFlags, &upload, cudaStreamNonBlocking);
    CALL(cudaStreamCreateWithFlags, &compute, cudaStreamNonBlocking);
    CALL(cudaStreamCreateWithFlags, &download, cudaStreamNonBlocking);
    for (slot &each : slots) {
        CALL(cudaEventCreateWithFlags, &each.uploaded, cudaEventDisableTiming);
        CALL(cudaEventCreateWithFlags, &each.computed, cudaEventDisableTiming);
        CALL(cudaEventCreateWithFlags, &each.downloaded, cudaEventDisableTiming);
    }
    CALL(cudaMalloc, &item, sizeof *item);
}

static void release_buffers(void)
{
    while (slot_count > 0)
        CALL(cudaFree, slots[--slot_count].buffer);
}

void by_hand_close(void)
{
    release_buffers();
    CALL(cudaFree, item);
    for (slot &each : slots) {
        CALL(cudaEventDestroy, each.downloaded);
        CALL(cudaEventDestroy, each.computed);
        CALL(cudaEventDestroy, each.uploaded);
    }
    CALL(cudaStreamDestroy, download);
    CALL(cudaStreamDestroy, compute);
    CALL(cudaStreamDestroy, upload);
}

void *by_hand_pin(size_t bytes)
{
    void *memory;
    return fits(cudaHostAlloc(&memory, bytes, cudaHostAllocDefault), "cudaHostAlloc") ? memory
                                                                                      : NULL;
}

void by_hand_unpin(void *memory)
{
    CALL(cudaFreeHost, memory);
}

bool by_hand_prepare(size_t chunk, size_t depth)
{
    release_buffers();
    chunk_bytes = chunk;
    for (; slot_count < depth; slot_count++)
        if (!fits(cudaMalloc(&slots[slot_count].buffer, chunk), "cudaMalloc"))
            return false;
    return true;
}

/* The streams wait for one another on the device, so the host waits only once. */
void by_hand_stream(const void *in, void *out, size_t bytes)
{
    for (size_t at = 0, turn = 0; at < bytes; at += chunk_bytes, turn++) {
        const slot &each = slots[turn % slot_count];
        size_t part = bytes - at < chunk_bytes ? bytes - at : chunk_bytes;

        if (turn >= slot_count)
            CALL(cudaStreamWaitEvent, upload, each.downloaded, 0);
        CALL(cudaMemcpyAsync, each.buffer, (const char *)in + at, part, cudaMemcpyHostToDevice,
             upload);
        CALL(cudaEventRecord, each.uploaded, upload);

        CALL(cudaStreamWaitEvent, compute, each.uploaded, 0);
        step(compute, each.buffer, part);
        CALL(cudaEventRecord, each.computed, compute);

        CALL(cudaStreamWaitEvent, download, each.computed, 0);
        CALL(cudaMemcpyAsync, (char *)out + at, each.buffer, part, cudaMemcpyDeviceToHost,
             download);
        CALL(cudaEventRecord, each.downloaded, download);
    }
    CALL(cudaStreamSynchronize, download);
}

void by_hand_offload(const void *in, void *out, size_t bytes)
{
    uint32_t *buffer;
    CALL(cudaMalloc, &buffer, bytes);
    CALL(cudaMemcpy, buffer, in, bytes, cudaMemcpyHostToDevice);
    step(0, buffer, bytes);
    CALL(cudaMemcpy, out, buffer, bytes, cudaMemcpyDeviceToHost);
    CALL(cudaFree, buffer);
}

void by_hand_keep_memory(void)
{
    int ordinal;
    cudaMemPool_t pool;
    uint64_t threshold = UINT64_MAX;
    CALL(cudaGetDevice, &ordinal);
    CALL(cudaDeviceGetDefaultMemPool, &pool, ordinal);
    CALL(cudaMemPoolSetAttribute, pool, cudaMemPoolAttrReleaseThreshold, &threshold);
}

void by_hand_churn(size_t bytes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        void *buffer;
        CALL(cudaMallocAsync, &buffer, bytes, compute);
        CALL(cudaFreeAsync, buffer, compute);
    }
}

void by_hand_offload_pooled(const void *in, void *out, size_t bytes)
{
    uint32_t *buffer;
    CALL(cudaMallocAsync, &buffer, bytes, compute);
    CALL(cudaMemcpyAsync, buffer, in, bytes, cudaMemcpyHostToDevice, compute);
    step(compute, buffer, bytes);
    CALL(cudaMemcpyAsync, out, buffer, bytes, cudaMemcpyDeviceToHost, compute);
    CALL(cudaFreeAsync, buffer, compute);
    CALL(cudaStreamSynchronize, compute);
}

void by_hand_put(uint32_t value)
{
    CALL(cudaMemcpyAsync, item, &value, sizeof value, cudaMemcpyHostToDevice, compute);
    CALL(cudaStreamSynchronize, compute);
}

void by_hand_launch(size_t count)
{
    cudaFunction_t function;
    CALL(cudaGetFuncBySymbol, &function, (const void *)light);
    uint64_t one = 1;
    void *parameters[] = {&item, &one, &factor, &offset};
    for (size_t i = 0; i < count; i++) {
        CUresult result = launch_kernel(function, 1, 1, 1, 1, 1, 1, 0, compute, parameters, NULL);
        if (result == CUDA_SUCCESS)
            result = synchronize(compute);
        if (result != CUDA_SUCCESS)
            errx(EXIT_FAILURE, "a launch gave CUDA error %d", (int)result);
    }
}

uint32_t by_hand_get(void)
{
    uint32_t value;
    CALL(cudaMemcpyAsync, &value, item, sizeof value, cudaMemcpyDeviceToHost, compute);
    CALL(cudaStreamSynchronize, compute);
    return value;
}
