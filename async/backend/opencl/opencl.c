/* The `opencl` device: listing, opening and closing. Each open has a context of its own. */
#include "async/backend/opencl/opencl.h"

#include "async/backend/opencl/device.h"
#include "async/os/pages.h"
#include "async/os/signal_guard.h"
#include "pool/base/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Leaves the value as it is if the device does not know the question. */
#define ASK(unit, question, value)                                                                 \
    opencl_api.GetDeviceInfo((unit)->id, question, sizeof(value), &(value), NULL)

static ferry_status probe(const char *variant)
{
    const struct opencl_unit *unit;
    ferry_status status = opencl_find(variant_index(variant), &unit);
    if (status != FERRY_OK)
        return status;
    cl_bool available = CL_TRUE, little_endian = CL_TRUE;
    ASK(unit, CL_DEVICE_AVAILABLE, available);
    ASK(unit, CL_DEVICE_ENDIAN_LITTLE, little_endian);
    if (unit->version < 12)
        return fail(FERRY_UNAVAILABLE, "%s has OpenCL %d.%d, and ferry needs 1.2", unit->name,
                    unit->version / 10, unit->version % 10);
    if (!little_endian)
        return fail(FERRY_UNAVAILABLE, "%s is big-endian, which ferry cannot use", unit->name);
    if (!available)
        return fail(FERRY_UNAVAILABLE, "the driver of %s says that it is not available",
                    unit->name);
    return FERRY_OK;
}

static bool list(size_t index, struct device_variant *variant)
{
    const struct opencl_unit *unit;
    if (opencl_find((unsigned)index, &unit) != FERRY_OK)
        return false;
    snprintf(variant->name, sizeof variant->name, "%zu", index);
    snprintf(variant->description, sizeof variant->description, "%s (%s)", unit->name,
             unit->platform_name);
    return true;
}

static ferry_status choose_svm(struct opencl *self)
{
    const char *wish = getenv("FERRY_OPENCL_SVM");
    bool off = wish && strcmp(wish, "0") == 0;
    if (wish && *wish && !off && strcmp(wish, "1") != 0)
        return fail(FERRY_INVALID, "FERRY_OPENCL_SVM is \"%s\"; set it to 0 or 1", wish);

    cl_device_svm_capabilities svm = 0;
    if (!off && opencl_api.has_svm && self->unit->version >= 20)
        ASK(self->unit, CL_DEVICE_SVM_CAPABILITIES, svm);
    self->svm = svm & CL_DEVICE_SVM_COARSE_GRAIN_BUFFER;
    return FERRY_OK;
}

static void learn_traits(struct opencl *self)
{
    cl_device_type type = 0;
    cl_bool unified = CL_FALSE;
    self->compute_units = 1;
    ASK(self->unit, CL_DEVICE_TYPE, type);
    ASK(self->unit, CL_DEVICE_HOST_UNIFIED_MEMORY, unified);
    ASK(self->unit, CL_DEVICE_MAX_COMPUTE_UNITS, self->compute_units);
    ASK(self->unit, CL_DEVICE_LOCAL_MEM_SIZE, self->local_bytes);
    self->unified = unified;
    self->is_cpu = unified && (type & CL_DEVICE_TYPE_CPU);
    self->accelerator.device.copies_on_cores = self->is_cpu;

    self->driver = (struct driver){
        .alloc = opencl_alloc,
        .free = opencl_free,
        .warm = self->is_cpu ? opencl_warm : NULL,
        .is_direct = opencl_is_direct,
        /* OpenCL lets a write take its bytes at the enqueue. PoCL is known not to. */
        .reads_in_turn =
            self->is_cpu && strcmp(self->unit->platform_name, "Portable Computing Language") == 0,
        .launch = opencl_launch,
    };
    opencl_streams_supply(&self->driver);
}

static ferry_status create_context(struct opencl *self)
{
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                                (cl_context_properties)self->unit->platform, 0};
    cl_int code;
    struct signal_guard guard;
    signal_guard_begin(&guard);
    self->context =
        CL(self->unit, CreateContext, properties, 1, &self->unit->id, NULL, NULL, &code);
    if (self->context)
        self->chores = CL(self->unit, CreateCommandQueue, self->context, self->unit->id, 0, &code);
    signal_guard_end(&guard);
    if (opencl_check(code, "create a context") != FERRY_OK)
        return fail(FERRY_UNAVAILABLE, "%s: %s", self->accelerator.name, ferry_error());
    return FERRY_OK;
}

static ferry_status open_memory(struct opencl *self)
{
    cl_ulong capacity = 0, largest = 0;
    cl_uint align_bits = 0;
    ASK(self->unit, CL_DEVICE_GLOBAL_MEM_SIZE, capacity);
    ASK(self->unit, CL_DEVICE_MAX_MEM_ALLOC_SIZE, largest);
    ASK(self->unit, CL_DEVICE_MEM_BASE_ADDR_ALIGN, align_bits);
    if (largest < 2 * OPENCL_HUGE_PAGE)
        return fail(FERRY_UNAVAILABLE, "%s allows only %zu bytes in a buffer; ferry needs %zu",
                    self->accelerator.name, (size_t)largest, 2 * OPENCL_HUGE_PAGE);
    opencl_pinned_open(self, largest);
    if (self->is_cpu)
        capacity = min_size(capacity, pages_capacity());
    return opencl_memory_open(self, capacity, largest, align_bits / 8);
}

static ferry_status open_device(ferry_device *device, const char *variant,
                                const ferry_device_options *options)
{
    (void)options;
    struct opencl *self = opencl_of(accelerator_of(device));
    unsigned index = variant_index(variant);
    pthread_mutex_init(&self->launching, NULL);
    pthread_mutex_init(&self->pinning, NULL);
    ferry_status status = opencl_find(index, &self->unit);
    if (status == FERRY_OK)
        learn_traits(self);
    accelerator_init(&self->accelerator, &self->driver, index);

    if (status == FERRY_OK)
        status = choose_svm(self);
    if (status == FERRY_OK)
        status = create_context(self);
    return status == FERRY_OK ? open_memory(self) : status;
}

static void close_device(ferry_device *device)
{
    struct opencl *self = opencl_of(accelerator_of(device));
    accelerator_release(&self->accelerator);
    opencl_programs_release(self);
    opencl_memory_close(self);
    if (self->chores)
        CL(self->unit, ReleaseCommandQueue, self->chores);
    if (self->context)
        CL(self->unit, ReleaseContext, self->context);
    pthread_mutex_destroy(&self->pinning);
    pthread_mutex_destroy(&self->launching);
}

const struct backend_ops opencl_device = {
    .name = "opencl",
    .description = "an OpenCL device",
    .size = sizeof(struct opencl),
    .probe = probe,
    .list = list,
    .open = open_device,
    .close = close_device,
    .load = opencl_load,
    .unload = opencl_unload,
    .pin = opencl_pin,
    .unpin = opencl_unpin,
    ACCELERATOR_OPERATIONS,
};
