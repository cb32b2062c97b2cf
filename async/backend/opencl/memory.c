/* Regions of device memory. The handle of each is a cl_mem, which with SVM stands on an SVM
 * allocation, since only buffers have strided copies. */
#include "async/backend/opencl/device.h"

#include "async/os/pages.h"
#include "pool/base/error.h"

#include <stdlib.h>
#include <sys/mman.h>

static void svm_free(struct opencl *self, void *svm)
{
    pthread_mutex_lock(&self->launching);
    for (size_t i = 0; i < self->reachable.count; i++)
        if (self->reachable.items[i] == svm)
            self->reachable.items[i] = self->reachable.items[--self->reachable.count];
    self->reachable_version++;
    pthread_mutex_unlock(&self->launching);

    opencl_turn_begin(self->unit);
    opencl_api.SVMFree(self->context, svm);
    opencl_turn_end(self->unit);
}

/* Kernels may reach the allocation through stored addresses from here on. */
static ferry_status svm_alloc(struct opencl *self, size_t bytes, void **svm)
{
    if (!(*svm = CL(self->unit, SVMAlloc, self->context, CL_MEM_READ_WRITE, bytes, 0)))
        return fail(FERRY_NO_MEMORY, "%s cannot supply %zu more bytes", self->accelerator.name,
                    bytes);
    pthread_mutex_lock(&self->launching);
    bool listed = VECTOR_RESERVE(&self->reachable, 1);
    if (listed)
        VECTOR_PUSH(&self->reachable) = *svm;
    self->reachable_version++;
    pthread_mutex_unlock(&self->launching);
    if (!listed)
        svm_free(self, *svm);
    return listed ? FERRY_OK : FERRY_NO_MEMORY;
}

static ferry_status create_buffer(struct opencl *self, struct region *region, size_t bytes,
                                  void *storage)
{
    cl_int code;
    cl_mem_flags flags = CL_MEM_READ_WRITE | (storage ? CL_MEM_USE_HOST_PTR : 0);
    cl_mem buffer = CL(self->unit, CreateBuffer, self->context, flags, bytes, storage, &code);

    /* Drivers put off finding the memory until its first use, and a shortage must show now. */
    if (buffer && !storage) {
        const cl_uint zero = 0;
        code = CL(self->unit, EnqueueFillBuffer, self->chores, buffer, &zero, sizeof zero, 0,
                  sizeof zero, 0, NULL, NULL);
        if (code == CL_SUCCESS)
            code = CL(self->unit, Finish, self->chores);
    }
    ferry_status status = opencl_check(code, "allocate them");
    if (status == FERRY_OK) {
        region->handle = buffer;
        return FERRY_OK;
    }
    if (buffer)
        CL(self->unit, ReleaseMemObject, buffer);
    return fail(status, "%s is asked for %zu more bytes, and %s", self->accelerator.name, bytes,
                ferry_error());
}

/* The SVM allocation or the pages that the region's buffer stands on, or NULL. */
static char *storage_of(const struct opencl *self, const struct region *region)
{
    char *storage = NULL;
    CL(self->unit, GetMemObjectInfo, region->handle, CL_MEM_HOST_PTR, sizeof storage, &storage,
       NULL);
    return storage;
}

/* clSVMAlloc() need not align to more than 128 bytes, so the region starts inside a larger one. */
static ferry_status alloc_shared(struct opencl *self, struct region *region)
{
    void *svm;
    size_t bytes = region->bytes + OPENCL_HUGE_PAGE;
    ferry_status status = svm_alloc(self, bytes, &svm);
    if (status != FERRY_OK)
        return status;
    region->device_address = round_up((uintptr_t)svm, OPENCL_HUGE_PAGE);
    if (self->is_cpu)
        madvise((void *)region->device_address, region->bytes, MADV_HUGEPAGE);
    if ((status = create_buffer(self, region, bytes, svm)) != FERRY_OK)
        svm_free(self, svm);
    return status;
}

/* A CPU device is given pages of ours, which can be warmed without a write. */
static ferry_status alloc_pages(struct opencl *self, struct region *region)
{
    char *pages;
    ferry_status status = pages_map(-1, region->bytes, &pages);
    if (status == FERRY_OK &&
        (status = create_buffer(self, region, region->bytes, pages)) != FERRY_OK)
        munmap(pages, region->bytes);
    return status;
}

ferry_status opencl_alloc(struct accelerator *accelerator, struct region *region)
{
    struct opencl *self = opencl_of(accelerator);
    ferry_status status = self->is_cpu ? pages_check_available(region->bytes) : FERRY_OK;
    if (status != FERRY_OK)
        return status;
    if (self->svm)
        return alloc_shared(self, region);
    return self->is_cpu ? alloc_pages(self, region)
                        : create_buffer(self, region, region->bytes, NULL);
}

void opencl_free(struct accelerator *accelerator, struct region *region)
{
    struct opencl *self = opencl_of(accelerator);
    char *storage = storage_of(self, region);
    CL(self->unit, ReleaseMemObject, region->handle);
    if (self->svm)
        svm_free(self, storage);
    else if (self->is_cpu)
        munmap(storage, region->bytes);
}

ferry_status opencl_warm(struct accelerator *accelerator, struct region *region, size_t offset,
                         size_t bytes)
{
    struct opencl *self = opencl_of(accelerator);
    char *pages = self->svm ? (char *)region->device_address : storage_of(self, region);
    ferry_status status = pages_check_available(bytes);
    return status == FERRY_OK ? pages_warm(pages + offset, bytes) : status;
}

cl_mem opencl_buffer_of(const struct opencl *self, struct mem_ref ref, size_t *offset)
{
    *offset = 0;
    if (!ref.region || !ref.region->handle) /* an adopted region has none */
        return NULL;
    *offset = self->svm ? mem_ref_device_address(ref) - (uintptr_t)storage_of(self, ref.region)
                        : (size_t)(ref.at - ref.region->base);
    return ref.region->handle;
}

ferry_status opencl_memory_open(struct opencl *self, size_t capacity, size_t largest, size_t align)
{
    struct memory_provider *memory = &self->accelerator.device.memory;
    memory->features = FERRY_NATIVE | (self->svm ? FERRY_POINTERS : 0);
    memory->capacity = capacity & ~(memory->page - 1);
    memory->max_buffer = (largest - (self->svm ? OPENCL_HUGE_PAGE : 0)) & ~(memory->page - 1);
    memory->max_align =
        self->svm ? OPENCL_HUGE_PAGE : min_size(max_size(align, CACHE_LINE), OPENCL_HUGE_PAGE);

    /* A kernel's list of allocations can be replaced but not emptied, so one always stays. */
    return self->svm ? svm_alloc(self, CACHE_LINE, &(void *){NULL}) : FERRY_OK;
}

void opencl_memory_close(struct opencl *self)
{
    if (self->reachable.count > 0)
        svm_free(self, self->reachable.items[0]);
    free(self->reachable.items);
}
