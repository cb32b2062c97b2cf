/* Calls of the driver and of NVRTC that do not go through ferry. */
#if __has_include(<cuda.h>)
#include "nvidia.h"

#include <dlfcn.h>
#include <nvrtc.h>
#include <stdlib.h>
#include <string.h>

#define RTC_OK(function, ...)                                                                      \
    EQUAL(((__typeof__(function) *)nvidia_symbol(nvrtc, #function))(__VA_ARGS__), NVRTC_SUCCESS)

void *nvidia_symbol(const char *library, const char *name)
{
    void *handle = dlopen(library, RTLD_NOW), *symbol = handle ? dlsym(handle, name) : NULL;
    if (!symbol)
        check_fail(__FILE__, __LINE__, "%s", dlerror());
    return symbol;
}

static CUdevice gpu(void)
{
    CUdevice handle;
    CU_OK(cuDeviceGet, &handle, (int)strtol(strchr(device_info(device).name, ':') + 1, NULL, 10));
    return handle;
}

int gpu_attribute(CUdevice_attribute attribute)
{
    int value;
    CU_OK(cuDeviceGetAttribute, &value, attribute, gpu());
    return value;
}

CUcontext enter_primary_context(void)
{
    CUcontext context;
    CU_OK(cuDevicePrimaryCtxRetain, &context, gpu());
    CU_OK(cuCtxPushCurrent, context);
    return context;
}

void leave_primary_context(void)
{
    CUdevice handle;
    CU_OK(cuCtxGetDevice, &handle);
    CU_OK(cuCtxPopCurrent, &(CUcontext){NULL});
    CU_OK(cuDevicePrimaryCtxRelease, handle);
}

const char *cuda_file(const char *name, const char *source)
{
    bool binary = strstr(name, ".cubin");
    if (!binary && !strstr(name, ".ptx"))
        return scratch_text(name, source);

    const char *nvrtc = scratch_format("libnvrtc.so.%d", CUDA_VERSION / 1000);
    const char *option =
        scratch_format("-arch=sm_%d%d", gpu_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
                       gpu_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
    nvrtcProgram program;
    size_t bytes;
    RTC_OK(nvrtcCreateProgram, &program, source, "k.cu", 0, NULL, NULL);
    RTC_OK(nvrtcCompileProgram, program, 1, &option);
    if (binary)
        RTC_OK(nvrtcGetCUBINSize, program, &bytes);
    else
        RTC_OK(nvrtcGetPTXSize, program, &bytes);
    char *code = scratch_zeros(bytes);
    if (binary)
        RTC_OK(nvrtcGetCUBIN, program, code);
    else
        RTC_OK(nvrtcGetPTX, program, code);
    RTC_OK(nvrtcDestroyProgram, &program);
    return scratch_file(name, code, binary ? bytes : strlen(code));
}

ferry_kernel *cuda_kernel(const char *file, const char *source, const char *name)
{
    ferry_kernel *kernel;
    OK(ferry_kernel_load(device, cuda_file(file, source), name, &kernel));
    return kernel;
}
#endif
