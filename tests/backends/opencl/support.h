/* What the tests of the `opencl` device share. */
#ifndef FERRY_TESTS_OPENCL_SUPPORT_H
#define FERRY_TESTS_OPENCL_SUPPORT_H

#include "support/fixture.h"

#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>

#define HEADER "#include <ferry/kernel.h>\n"

/* Looks up a function in the OpenCL loader that ferry has loaded. The tests do not link to the
 * loader, so that they also start on a machine without one. */
#define OPENCL(name) ((__typeof__(name) *)opencl_function(#name))
void *opencl_function(const char *name);

/* These load a kernel on the fixture's device: by name from kernels.cl, or the only kernel of a
 * text. */
ferry_status load_cl(const char *name, ferry_kernel **kernel);
ferry_kernel *kernel_of_cl(const char *name);
ferry_kernel *kernel_of_text(const char *source);

#endif
