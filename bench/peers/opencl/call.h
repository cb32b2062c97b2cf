/* OpenCL for the hand-written programs, where a failure of the driver ends the program. */
#ifndef BENCH_PEERS_OPENCL_CALL_H
#define BENCH_PEERS_OPENCL_CALL_H

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <err.h>
#include <stdlib.h>

static inline void check(cl_int status, const char *call)
{
    if (status != CL_SUCCESS)
        errx(EXIT_FAILURE, "%s gave OpenCL error %d", call, status);
}

#define CALL(function, ...) check(function(__VA_ARGS__), #function)

#endif
