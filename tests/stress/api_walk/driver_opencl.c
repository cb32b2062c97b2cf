/* The library prefers the program's own OpenCL functions, so these come before the loader's. */
#include "api_walk.h"
#include "driver.h"

#define CL_TARGET_OPENCL_VERSION 200
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>

const char driver_device[] = "opencl";

static void *loader;
static atomic_uint calls, failing_call;
static atomic_int objects;
static bool stays_lost;
static const char *_Atomic failed;

void driver_fail_nth(unsigned nth, bool loses)
{
    if (!loader && !(loader = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_GLOBAL)))
        api_walk_fail("%s", dlerror());
    stays_lost = loses;
    failing_call = nth;
}

const char *driver_failed_function(void)
{
    return failed;
}

bool driver_is_blamed(const char *message)
{
    return strstr(message, "CL_") || strstr(message, "cannot supply");
}

bool driver_has_leftovers(void)
{
    return objects != 0;
}

static cl_int verdict(const char *function)
{
    unsigned number = ++calls;
    if (failing_call == 0 || number < failing_call || (number > failing_call && !stays_lost))
        return CL_SUCCESS;
    if (number == failing_call)
        failed = function;
    return stays_lost ? CL_DEVICE_NOT_AVAILABLE : CL_OUT_OF_HOST_MEMORY;
}

#define REAL(function) (__extension__(__typeof__(&(function))) dlsym(loader, #function))

/* NOLINTBEGIN(bugprone-macro-parentheses,readability-*): they are lists of parameters. */
#define DOES(function, parameters, arguments)                                                      \
    cl_int function parameters                                                                     \
    {                                                                                              \
        cl_int code = verdict(#function);                                                          \
        return code == CL_SUCCESS ? REAL(function) arguments : code;                               \
    }

#define MAKES(type, function, release, parameters, arguments)                                      \
    type function parameters                                                                       \
    {                                                                                              \
        cl_int refusal = verdict(#function);                                                       \
        type made = refusal == CL_SUCCESS ? REAL(function) arguments : NULL;                       \
        if (refusal != CL_SUCCESS && code)                                                         \
            *code = refusal;                                                                       \
        objects += made != NULL;                                                                   \
        return made;                                                                               \
    }                                                                                              \
    cl_int release(type object)                                                                    \
    {                                                                                              \
        objects--;                                                                                 \
        return REAL(release)(object);                                                              \
    }

#define ORDER cl_uint count, const cl_event *before, cl_event *event
#define IN_ORDER count, before, event

#pragma GCC visibility push(default)

/* clang-format off */
MAKES(cl_context, clCreateContext, clReleaseContext,
      (const cl_context_properties *a, cl_uint b, const cl_device_id *c,
       void (*d)(const char *, const void *, size_t, void *), void *e, cl_int *code),
      (a, b, c, d, e, code))
MAKES(cl_command_queue, clCreateCommandQueue, clReleaseCommandQueue,
      (cl_context a, cl_device_id b, cl_command_queue_properties c, cl_int *code), (a, b, c, code))
MAKES(cl_mem, clCreateBuffer, clReleaseMemObject,
      (cl_context a, cl_mem_flags b, size_t c, void *d, cl_int *code), (a, b, c, d, code))
MAKES(cl_program, clCreateProgramWithSource, clReleaseProgram,
      (cl_context a, cl_uint b, const char **c, const size_t *d, cl_int *code), (a, b, c, d, code))
MAKES(cl_kernel, clCreateKernel, clReleaseKernel,
      (cl_program a, const char *b, cl_int *code), (a, b, code))

DOES(clBuildProgram, (cl_program a, cl_uint b, const cl_device_id *c, const char *d,
                      void (*e)(cl_program, void *), void *f), (a, b, c, d, e, f))
DOES(clSetKernelArg, (cl_kernel a, cl_uint b, size_t c, const void *d), (a, b, c, d))
DOES(clSetKernelArgSVMPointer, (cl_kernel a, cl_uint b, const void *c), (a, b, c))
DOES(clSetKernelExecInfo, (cl_kernel a, cl_kernel_exec_info b, size_t c, const void *d),
     (a, b, c, d))
DOES(clFlush, (cl_command_queue a), (a))
DOES(clWaitForEvents, (cl_uint a, const cl_event *b), (a, b))
DOES(clEnqueueMarkerWithWaitList, (cl_command_queue a, ORDER), (a, IN_ORDER))
DOES(clEnqueueBarrierWithWaitList, (cl_command_queue a, ORDER), (a, IN_ORDER))
DOES(clEnqueueNDRangeKernel, (cl_command_queue a, cl_kernel b, cl_uint c, const size_t *d,
                              const size_t *e, const size_t *f, ORDER),
     (a, b, c, d, e, f, IN_ORDER))
DOES(clEnqueueSVMMemcpy, (cl_command_queue a, cl_bool b, void *c, const void *d, size_t e, ORDER),
     (a, b, c, d, e, IN_ORDER))
DOES(clEnqueueReadBuffer, (cl_command_queue a, cl_mem b, cl_bool c, size_t d, size_t e, void *f,
                           ORDER), (a, b, c, d, e, f, IN_ORDER))
DOES(clEnqueueWriteBuffer, (cl_command_queue a, cl_mem b, cl_bool c, size_t d, size_t e,
                            const void *f, ORDER), (a, b, c, d, e, f, IN_ORDER))
DOES(clEnqueueCopyBuffer, (cl_command_queue a, cl_mem b, cl_mem c, size_t d, size_t e, size_t f,
                           ORDER), (a, b, c, d, e, f, IN_ORDER))
DOES(clEnqueueFillBuffer, (cl_command_queue a, cl_mem b, const void *c, size_t d, size_t e,
                           size_t f, ORDER), (a, b, c, d, e, f, IN_ORDER))
/* clang-format on */
/* NOLINTEND(bugprone-macro-parentheses,readability-*) */

void *clSVMAlloc(cl_context context, cl_svm_mem_flags flags, size_t bytes, cl_uint align)
{
    void *made =
        verdict(__func__) == CL_SUCCESS ? REAL(clSVMAlloc)(context, flags, bytes, align) : NULL;
    objects += made != NULL;
    return made;
}

void clSVMFree(cl_context context, void *memory)
{
    objects--;
    REAL(clSVMFree)(context, memory);
}

#pragma GCC visibility pop
