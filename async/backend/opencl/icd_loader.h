/* OpenCL's functions and devices, found through the ICD loader when first asked for. */
#ifndef ASYNC_BACKEND_OPENCL_ICD_LOADER_H
#define ASYNC_BACKEND_OPENCL_ICD_LOADER_H

#include "pool/base/base.h"

#define CL_TARGET_OPENCL_VERSION 200
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>

/* clang-format off */
#define OPENCL_1_2(X) \
    X(BuildProgram) X(CreateBuffer) X(CreateCommandQueue) X(CreateContext) X(CreateKernel) \
    X(CreateProgramWithSource) X(EnqueueBarrierWithWaitList) X(EnqueueCopyBuffer) \
    X(EnqueueCopyBufferRect) X(EnqueueFillBuffer) X(EnqueueMapBuffer) \
    X(EnqueueMarkerWithWaitList) X(EnqueueNDRangeKernel) X(EnqueueReadBuffer) \
    X(EnqueueReadBufferRect) X(EnqueueUnmapMemObject) X(EnqueueWriteBuffer) \
    X(EnqueueWriteBufferRect) X(Finish) X(Flush) X(GetDeviceIDs) X(GetDeviceInfo) \
    X(GetKernelArgInfo) X(GetKernelInfo) X(GetKernelWorkGroupInfo) X(GetMemObjectInfo) \
    X(GetPlatformIDs) X(GetPlatformInfo) X(GetProgramBuildInfo) X(GetProgramInfo) \
    X(ReleaseCommandQueue) X(ReleaseContext) X(ReleaseEvent) X(ReleaseKernel) \
    X(ReleaseMemObject) X(ReleaseProgram) X(SetKernelArg) X(WaitForEvents)
#define OPENCL_SVM(X) \
    X(EnqueueSVMMemcpy) X(SetKernelArgSVMPointer) X(SetKernelExecInfo) X(SVMAlloc) X(SVMFree)
/* clang-format on */

struct opencl_api {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is a declarator. */
#define DECLARE(name) __typeof__(cl##name) *name;
    OPENCL_1_2(DECLARE)
    OPENCL_SVM(DECLARE)
#undef DECLARE
    bool has_svm;
};

/* Filled in once opencl_find() has succeeded. */
extern struct opencl_api opencl_api;

struct opencl_unit {
    cl_platform_id platform;
    cl_device_id id;
    char name[128], platform_name[96];
    int version; /* 12 for OpenCL 1.2 */
    bool is_oclgrind;
};

/* Devices are numbered across platforms. FERRY_UNAVAILABLE says what is missing. */
ferry_status opencl_find(unsigned index, const struct opencl_unit **unit);

/* Oclgrind keeps its commands in global tables with no lock, and runs them in the caller, so calls
 * into it take turns. A thread may nest them. */
void opencl_turn_begin(const struct opencl_unit *unit);
void opencl_turn_end(const struct opencl_unit *unit);

/* CL(unit, Flush, queue) is clFlush(queue), in its turn. */
#define CL(unit, function, ...)                                                                    \
    __extension__({                                                                                \
        opencl_turn_begin(unit);                                                                   \
        __auto_type result_ = opencl_api.function(__VA_ARGS__);                                    \
        opencl_turn_end(unit);                                                                     \
        result_;                                                                                   \
    })

/* Unless `code` is CL_SUCCESS, sets the error to "cannot `action`: ..." and gives its status. */
ferry_status opencl_check(cl_int code, const char *action);

#endif
