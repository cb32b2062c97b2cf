/* An open OpenCL device, and the operations that the files of this folder supply for it. */
#ifndef ASYNC_BACKEND_OPENCL_DEVICE_H
#define ASYNC_BACKEND_OPENCL_DEVICE_H

#include "async/backend/accelerator/accelerator.h"
#include "async/backend/opencl/icd_loader.h"
#include "pool/base/vector.h"

#define OPENCL_HUGE_PAGE (2 * MIB)

struct opencl {
    struct accelerator accelerator;
    struct driver driver;
    const struct opencl_unit *unit;
    cl_context context;
    cl_command_queue chores; /* for obtaining memory */

    bool svm;     /* regions are coarse-grained shared virtual memory */
    bool is_cpu;  /* its memory is this process's pages, and a work-item is a plain loop */
    bool unified; /* it copies any host memory directly */
    cl_uint compute_units;
    cl_ulong local_bytes;

    /* A cl_kernel holds one set of arguments, so this is held from the first until the enqueue.
     * It also covers the list of SVM allocations, which is never empty. */
    pthread_mutex_t launching;
    VECTOR(void *) reachable;
    uint64_t reachable_version;

    pthread_mutex_t pinning;
    LIST_HEAD(, pinned_range) pinned;

    SLIST_HEAD(, program) programs; /* under the device's `loading` */
};

static inline struct opencl *opencl_of(struct accelerator *accelerator)
{
    return CONTAINER_OF(accelerator, struct opencl, accelerator);
}

/* memory.c. The first fills in the device's `memory`. */
ferry_status opencl_memory_open(struct opencl *self, size_t capacity, size_t largest, size_t align);
void opencl_memory_close(struct opencl *self);
ferry_status opencl_alloc(struct accelerator *accelerator, struct region *region);
void opencl_free(struct accelerator *accelerator, struct region *region);
ferry_status opencl_warm(struct accelerator *accelerator, struct region *region, size_t offset,
                         size_t bytes);

/* The buffer that holds a place, or NULL, and where in it. */
cl_mem opencl_buffer_of(const struct opencl *self, struct mem_ref ref, size_t *offset);

/* pinned.c. The first fills in the device's `pinned`. */
void opencl_pinned_open(struct opencl *self, size_t largest);
ferry_status opencl_pin(ferry_device *device, void *host, size_t bytes, void **handle);
void opencl_unpin(ferry_device *device, void *host, void *handle);
bool opencl_is_direct(struct accelerator *accelerator, const void *host, size_t bytes);

struct opencl_stream {
    cl_command_queue queue;
    cl_event last; /* of its latest command, which spares record() a marker; or NULL */
};

/* stream.c. The first fills in the operations on streams, but for launch(). The second gives the
 * place for the event of a stream's next command. */
void opencl_streams_supply(struct driver *driver);
cl_event *opencl_next_event(const struct opencl *self, struct opencl_stream *stream);

/* launch.c */
ferry_status opencl_launch(struct accelerator *accelerator, void *stream,
                           const struct command *command);

/* program.c */
ferry_status opencl_load(ferry_device *device, const ferry_kernel_options *options,
                         ferry_kernel *kernel);
ferry_status opencl_unload(ferry_device *device, const ferry_kernel *kernel);
void opencl_programs_release(struct opencl *self);

#endif
