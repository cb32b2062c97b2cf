/* Finds OpenCL's functions and the tests' kernels. */
#include "support.h"

#include <dlfcn.h>

void *opencl_function(const char *name)
{
    return dlsym(dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_NOLOAD), name);
}

ferry_status load_cl(const char *name, ferry_kernel **kernel)
{
    return ferry_kernel_load(device, scratch_built(TEST_CL_FILE), name, kernel);
}

ferry_kernel *kernel_of_cl(const char *name)
{
    ferry_kernel *kernel;
    OK(load_cl(name, &kernel));
    return kernel;
}

ferry_kernel *kernel_of_text(const char *source)
{
    ferry_kernel *kernel;
    OK(ferry_kernel_build(device, source, NULL, &kernel));
    return kernel;
}
