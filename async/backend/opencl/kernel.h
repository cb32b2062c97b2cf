/* One kernel of a built program, and how its arguments are passed. */
#ifndef ASYNC_BACKEND_OPENCL_KERNEL_H
#define ASYNC_BACKEND_OPENCL_KERNEL_H

#include "async/backend/opencl/device.h"

#include <stdio.h>

/* <ferry/kernel/opencl/names.h> adds this prefix to the user's names that OpenCL C reserves. */
#define RENAMED_PREFIX "ferry_own_"

struct parameter {
    char *name;      /* set only for a pointer */
    char *type_name; /* set only for a parameter that is passed by value */
    uint8_t bytes;   /* a value's size; 0 means the size of the argument given */
};

struct opencl_kernel {
    const char *name; /* in the program */
    cl_kernel handle;
    char *load_error; /* why it cannot be loaded, or NULL */
    ferry_status load_status;

    struct signature signature; /* excludes a final __local pointer */
    struct parameter *parameters;
    bool takes_local;
    bool portable; /* it comes from a .c file, so it is correct on any grid */

    size_t required[3]; /* its reqd_work_group_size, or zeros */
    size_t max_threads;
    cl_ulong own_local_bytes;
    uint64_t svm_version; /* of the SVM list that it was last given; under `launch_lock` */
};

/* parameters.c. Fills in the kernel's signature and parameters from the driver's argument info. */
ferry_status opencl_kernel_read_parameters(struct opencl *self, struct opencl_kernel *kernel);

/* For a parameter whose type is a typedef, the driver reports only the typedef's name.
 * opencl_kernel_write_probes() writes code that makes the compiler reveal the type's class and
 * size. opencl_kernel_read_probes() reads the answers from a program built with that code. */
void opencl_kernel_write_probes(const struct opencl_kernel *kernel, FILE *out);
void opencl_kernel_read_probes(struct opencl *self, struct opencl_kernel *kernel,
                               cl_program program);

/* offset_wrapper.c. Without SVM, an argument can only point to the start of a cl_mem. So the kernel
 * gets a wrapper, which takes the kernel's parameters and then an offset for each pointer.
 *
 * offset_wrapper_write() either appends the wrapper to `additions` or rewrites the kernel in
 * `*text`. After the second build, offset_wrapper_use() makes the wrapper the kernel's `handle`. */
bool offset_wrapper_needed(const struct opencl *self, const struct opencl_kernel *kernel);
ferry_status offset_wrapper_write(const struct opencl_kernel *kernel, char **text, FILE *additions);
ferry_status offset_wrapper_use(struct opencl *self, struct opencl_kernel *kernel,
                                cl_program program);

/* Creates the cl_kernel whose name `format` gives. Returns FERRY_BUILD_FAILED if the program has no
 * such kernel. */
ferry_status opencl_create_cl_kernel(struct opencl *self, cl_program program, cl_kernel *handle,
                                     const char *format, ...) __attribute__((format(printf, 4, 5)));

#endif
