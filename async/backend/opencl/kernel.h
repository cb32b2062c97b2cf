/* One kernel of a built program, and how its arguments reach it. */
#ifndef ASYNC_BACKEND_OPENCL_KERNEL_H
#define ASYNC_BACKEND_OPENCL_KERNEL_H

#include "async/backend/opencl/device.h"

#include <stdio.h>

/* <ferry/kernel/opencl/names.h> puts this before the words that OpenCL C has taken. */
#define RENAMED "ferry_own_"

struct parameter {
    char *name;      /* of a pointer */
    char *type_name; /* of one that goes by value */
    uint8_t bytes;   /* likewise; 0: as many as the argument has */
};

struct routine {
    const char *name; /* in the program */
    cl_kernel kernel;
    char *refusal; /* why it cannot be loaded, or NULL */
    ferry_status refusal_status;

    struct signature signature; /* without a last __local pointer */
    struct parameter *parameters;
    bool takes_local;
    bool portable; /* it is from a .c file, so it is right on any grid */

    size_t required[3]; /* its reqd_work_group_size, or zeros */
    size_t most_threads;
    cl_ulong own_local_bytes;
    uint64_t reachable_version; /* under `launching` */
};

/* parameters.c. Reads what the driver tells of `kernel`'s parameters. */
ferry_status routine_read_parameters(struct opencl *self, struct routine *routine);

/* The driver tells only the name of a typedef. The first writes code that has the compiler tell the
 * rest, and the second reads that from a program that was built with it. */
void routine_write_probes(const struct routine *routine, FILE *out);
void routine_read_probes(struct opencl *self, struct routine *routine, cl_program program);

/* entry.c. Without SVM an argument can only point at the start of a buffer, so a kernel gets an
 * entry point whose parameters are its own, and then an offset for each pointer. The second
 * function writes that after the text or into it, and the third makes it the routine's `kernel`. */
bool routine_needs_entry(const struct opencl *self, const struct routine *routine);
ferry_status routine_add_entry(const struct routine *routine, char **text, FILE *additions);
ferry_status routine_take_entry(struct opencl *self, struct routine *routine, cl_program program);

/* FERRY_BUILD_FAILED, say, if the driver does not give it. */
ferry_status opencl_kernel_create(struct opencl *self, cl_program program, cl_kernel *kernel,
                                  const char *format, ...) __attribute__((format(printf, 4, 5)));

#endif
