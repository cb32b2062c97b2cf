/* Pins host memory. The driver registers a range once for the whole process, so one list holds the
 * pins of all devices. If a pin's range is already registered, the pin relies on that registration.
 * When the pin that made the registration is removed, the remaining pin registers its own range. */
#include "async/backend/cuda/device.h"

#include "pool/base/error.h"

#include <stdlib.h>
#include <unistd.h>

struct pin {
    struct gpu *gpu;
    void *host;
    size_t bytes;
    bool registered;
    LIST_ENTRY(pin) link;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* protects both lists */
static LIST_HEAD(, pin) pins;
static LIST_HEAD(, gpu) gpus;

/* The range that is being unregistered. New copies that touch it are staged. Written under
 * `lock`. */
static _Atomic uintptr_t unpinning_start;
static _Atomic size_t unpinning_bytes;

void cuda_pins_add_gpu(struct gpu *gpu)
{
    pthread_mutex_lock(&lock);
    LIST_INSERT_HEAD(&gpus, gpu, link);
    pthread_mutex_unlock(&lock);
}

void cuda_pins_remove_gpu(struct gpu *gpu)
{
    pthread_mutex_lock(&lock);
    LIST_REMOVE(gpu, link);
    pthread_mutex_unlock(&lock);
}

/* Identifies the pinned allocation or registration that contains a byte. */
struct allocation {
    unsigned long long id;
    cu_address start;
};

/* Returns false unless `host` is pinned. A context must be current. For memory that it does not
 * know, the driver returns success and attributes of 0. */
static bool find_allocation(const void *host, struct allocation *found)
{
    unsigned type = 0, managed = 0;
    *found = (struct allocation){0};
    unsigned attributes[] = {CU_POINTER_TYPE, CU_POINTER_MANAGED, CU_POINTER_ALLOCATION,
                             CU_POINTER_START};
    void *values[] = {&type, &managed, &found->id, &found->start};
    return cu.cuPointerGetAttributes(COUNT_OF(values), attributes, values, (cu_address)host) ==
               CU_OK &&
           type == CU_HOST_MEMORY && !managed;
}

/* Both ends must be in one allocation, because the driver rejects a copy that runs past the
 * allocation in which it starts. */
bool cuda_is_direct(struct accelerator *self, const void *host, size_t bytes)
{
    if (bytes == 0 || ranges_overlap((uintptr_t)host, bytes, unpinning_start, unpinning_bytes) ||
        gpu_enter(gpu_of(self)) != CU_OK)
        return false;
    struct allocation first, last;
    bool direct = find_allocation(host, &first) &&
                  find_allocation((const char *)host + bytes - 1, &last) && first.id == last.id &&
                  first.start == last.start && (first.id || first.start);
    gpu_leave();
    return direct;
}

/* Registers the range unless it is pinned already. A context must be current. It checks first,
 * because the driver has no distinct error for memory from cuMemHostAlloc(). */
static cu_result register_range(struct pin *pin)
{
    struct allocation found;
    if (find_allocation(pin->host, &found) ||
        find_allocation((char *)pin->host + pin->bytes - 1, &found))
        return CU_OK;
    cu_result result = cu.cuMemHostRegister(pin->host, pin->bytes, CU_PORTABLE | CU_DEVICE_MAP);
    pin->registered = result == CU_OK;
    return result == CU_ALREADY_REGISTERED ? CU_OK : result;
}

ferry_status cuda_pin(ferry_device *device, void *host, size_t bytes, void **handle)
{
    struct pin *pin = malloc(sizeof *pin);
    if (!pin)
        return fail_heap();
    *pin = (struct pin){gpu_of_device(device), host, bytes, .registered = false};

    pthread_mutex_lock(&lock);
    cu_result result = ON_GPU(pin->gpu, register_range(pin));
    if (result == CU_OK)
        LIST_INSERT_HEAD(&pins, pin, link);
    pthread_mutex_unlock(&lock);
    if (result == CU_OK) {
        *handle = pin;
        return FERRY_OK;
    }
    free(pin);
    if (result == CU_INVALID_VALUE)
        return cuda_fail(
            result, FERRY_INVALID,
            "cannot pin %zu bytes at %p, which must be host memory that can be written", bytes,
            host);
    return cuda_fail(result, FERRY_UNSUPPORTED, "cannot pin %zu bytes at %p", bytes, host);
}

/* Waits for all GPUs first: any of them may be copying the range, because each copies all pinned
 * memory directly. */
static void unregister_range(const struct pin *pin)
{
    unpinning_start = (uintptr_t)pin->host;
    unpinning_bytes = pin->bytes;
    accelerators_will_unpin();
    struct gpu *gpu;
    LIST_FOREACH(gpu, &gpus, link)
        ON_GPU(gpu, cu.cuCtxSynchronize());
    ON_GPU(pin->gpu, cu.cuMemHostUnregister(pin->host));
    unpinning_bytes = 0;

    /* Retry the pins that relied on this one. Sharing a page with it may have been enough for the
     * driver to reject them. Copies of a range that is rejected again are staged. */
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    uintptr_t start = (uintptr_t)pin->host & ~(page - 1);
    size_t bytes = round_up((uintptr_t)pin->host + pin->bytes, page) - start;
    struct pin *other;
    LIST_FOREACH(other, &pins, link)
        if (!other->registered &&
            ranges_overlap(start, bytes, (uintptr_t)other->host, other->bytes))
            ON_GPU(other->gpu, register_range(other));
}

void cuda_unpin(ferry_device *device, void *host, void *handle)
{
    (void)device, (void)host;
    struct pin *pin = handle;
    pthread_mutex_lock(&lock);
    LIST_REMOVE(pin, link);
    if (pin->registered)
        unregister_range(pin);
    pthread_mutex_unlock(&lock);
    free(pin);
}
