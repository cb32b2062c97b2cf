/* What the tests of the `opencl` device share. */
#ifndef FERRY_TESTS_OPENCL_SUPPORT_H
#define FERRY_TESTS_OPENCL_SUPPORT_H

#include "support/fixture.h"

#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>

#define HEADER "#include <ferry/kernel.h>\n"

/* A function of the loader that the library has loaded. The tests do not link to it, so that they
 * start where there is none. */
#define OPENCL(name) ((__typeof__(name) *)opencl_function(#name))
void *opencl_function(const char *name);

/* Each on the fixture's device: a kernel of kernels.cl, and the only one of a text. */
ferry_status load_cl(const char *name, ferry_kernel **kernel);
ferry_kernel *kernel_of_cl(const char *name);
ferry_kernel *kernel_of_text(const char *source);

#endif
