/* A far device's life, memory and kernels, each a request to its server. */
#include "async/backend/mpi/client/device.h"

#include "async/backend/mpi/bootstrap.h"
#include "async/backend/mpi/client/channel.h"
#include "async/backend/mpi/client/client.h"
#include "async/backend/mpi/kernel_file.h"
#include "async/core/scheduler.h"
#include "async/core/submission.h"
#include "async/os/pages.h"
#include "pool/base/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static struct call call_to(ferry_device *device, enum verb verb)
{
    struct far_device *far = far_of(device);
    return (struct call){far->rank, verb, .far = far, .request.device = far->handle};
}

/* ---- Memory. A region has addresses here that only stand for it. ---- */

static ferry_status alloc_region(struct memory_provider *provider, struct region *region)
{
    struct call call = call_to(provider->owner, ASK_OBTAIN);
    call.request.bytes = region->bytes;
    ferry_status status = pages_reserve(region->bytes, &region->base);
    if (status != FERRY_OK)
        return status;
    if ((status = call_ask(&call)) != FERRY_OK) {
        munmap(region->base, region->bytes);
        return status;
    }
    region->handle = (void *)call.reply.handle;
    region->device_address = call.reply.device_address;
    region->remote = provider;
    return FERRY_OK;
}

static struct call call_about(struct memory_provider *provider, enum verb verb,
                              const struct region *region, size_t offset, size_t bytes)
{
    struct call call = call_to(provider->owner, verb);
    call.request.region = (uintptr_t)region->handle;
    call.request.offset = offset;
    call.request.bytes = bytes;
    return call;
}

static ferry_status warm(struct memory_provider *provider, struct region *region, size_t offset,
                         size_t bytes)
{
    struct call call = call_about(provider, ASK_WARM, region, offset, bytes);
    return call_ask(&call);
}

static void free_region(struct memory_provider *provider, struct region *region, size_t offset,
                        size_t bytes)
{
    struct call call = call_about(provider, ASK_GIVE_BACK, region, offset, bytes);
    call_tell(&call);
    munmap(region->base + offset, bytes);
}

static ferry_status move_and_wait(ferry_queue *queue, struct mem_ref to, struct mem_ref from,
                                  size_t bytes)
{
    struct submission submission;
    submission_begin(&submission, queue);
    queue_forget_failure(queue);
    struct command *command = submission_add_copies(&submission, 1);
    command_add_copy(command, to, from, bytes);
    if (command)
        command->copy.traffic.to_device = command->copy.traffic.to_host =
            0; /* the caller counts them */
    ferry_status status = submission_end(&submission, NULL, 0, NULL);
    return status == FERRY_OK ? ferry_finish(queue) : status;
}

static ferry_status copy_sync(struct memory_provider *provider, uint64_t address, void *host,
                              size_t bytes, bool write)
{
    struct far_device *far = far_of(provider->owner);
    struct region region = {bytes, (char *)address, address, .remote = provider};
    struct mem_ref there = {&region, region.base}, here = {.at = host};
    pthread_mutex_lock(&far->reaching);
    ferry_status status =
        move_and_wait(far->own_queue, write ? there : here, write ? here : there, bytes);
    pthread_mutex_unlock(&far->reaching);
    return status;
}

static bool is_direct(ferry_device *device, const void *host, size_t bytes)
{
    (void)device, (void)host, (void)bytes; /* MPI takes any memory */
    return true;
}

/* ---- Its life ---- */

/* Splits "RANK[/NAME]". The rank is -1 if it has another form. */
static int split_variant(const char *variant, const char **name)
{
    size_t digits = strspn(variant, "0123456789");
    *name = variant[digits] == '/' ? variant + digits + 1 : DEFAULT_DEVICE;
    bool well_formed = digits > 0 && digits < 9 && **name && strchr("/", variant[digits]);
    return well_formed ? (int)strtol(variant, NULL, 10) : -1;
}

static ferry_status far_probe(const char *variant)
{
    const char *name;
    int rank = split_variant(variant, &name);
    ferry_status status = rank >= 0 || !*variant ? job_probe(rank) : FERRY_OK;
    if (status == FERRY_OK && rank < 0)
        return fail(FERRY_UNAVAILABLE, "name a rank, as in \"mpi:1\", or one of its devices, as in "
                                       "\"mpi:1/cuda:0\"");
    if (status == FERRY_OK && strncmp(name, "mpi", 3) == 0)
        return fail(FERRY_UNAVAILABLE,
                    "a server lends only its own devices; name the last rank alone");
    return status;
}

/* To learn which ranks serve, all would have to meet. */
static bool list_none(size_t index, struct device_variant *variant)
{
    (void)index, (void)variant;
    return false;
}

static void describe_memory(struct far_device *far, const struct reply *reply)
{
    snprintf(far->name, sizeof far->name, "mpi:%d/%s", far->rank, reply->device.name);
    far->device.memory = (struct memory_provider){
        .name = far->name,
        .owner = &far->device,
        .features = reply->device.features & (FERRY_POINTERS | FERRY_STATICS | FERRY_ISOLATED),
        .capacity = reply->device.capacity,
        .max_buffer = reply->device.max_buffer,
        .max_align = reply->device.max_align,
        .page = max_size(reply->device.page, far->device.pinned.page),
        .alloc = alloc_region,
        .warm = warm,
        .free = free_region,
        .shrinks = reply->device.shrinks,
        .copy_sync = copy_sync,
    };
}

static ferry_status far_open(ferry_device *device, const char *variant,
                             const ferry_device_options *options)
{
    struct far_device *far = far_of(device);
    const char *name;
    far->rank = split_variant(variant, &name);
    pthread_mutex_init(&far->reaching, NULL);
    pages_supply(&device->pinned);

    struct call call = call_to(device, ASK_OPEN);
    call.request = (struct request){.device = (uintptr_t)far,
                                    .cores = options->cores,
                                    .kernel_timeout = options->kernel_timeout};
    call.text = name;
    call.text_bytes = strlen(name) + 1;
    ferry_status status = client_attach(far);
    if (status != FERRY_OK || (status = call_ask(&call)) != FERRY_OK)
        return fail(status, "cannot open \"mpi:%s\": %s", variant, ferry_error());
    far->handle = call.reply.handle;
    describe_memory(far, &call.reply);
    /* Made before the device has an observer, as its moves are other queues' work. */
    return queue_create(device, 0, NULL, &far->own_queue);
}

static void far_close(ferry_device *device)
{
    struct far_device *far = far_of(device);
    struct call call = call_to(device, ASK_CLOSE);
    if (far->handle)
        call_tell(&call);
    far_unregister(far);
    pthread_mutex_destroy(&far->reaching);
}

static ferry_status far_restart(ferry_device *device)
{
    struct call call = call_to(device, ASK_RESTART);
    return call_ask(&call);
}

static ferry_status far_load(ferry_device *device, const ferry_kernel_options *options,
                             ferry_kernel *kernel)
{
    struct blob packed;
    struct call call = call_to(device, ASK_LOAD);
    ferry_status status = kernel_file_pack(options, &packed);
    call.text = packed.bytes;
    call.text_bytes = packed.size;
    call.reply_text = &kernel->name;
    if (status == FERRY_OK && (status = call_ask(&call)) == FERRY_OK) {
        kernel->entry = call.reply.handle;
        kernel->signature = call.reply.kernel.signature;
        kernel->has_statics = call.reply.kernel.has_statics;
    }
    free(packed.bytes);
    return status;
}

static ferry_status far_unload(ferry_device *device, const ferry_kernel *kernel)
{
    struct call call = call_to(device, ASK_UNLOAD);
    call.request.kernel = kernel->entry;
    return call_ask(&call);
}

const struct backend_ops mpi_device = {
    .name = "mpi",
    .description = "a device of another MPI rank, as mpi:RANK[/NAME]",
    .size = sizeof(struct far_device),
    .probe = far_probe,
    .list = list_none,
    .open = far_open,
    .close = far_close,
    .load = far_load,
    .unload = far_unload,
    .restart = far_restart,
    .is_direct = is_direct,
    .can_copy = parcel_can_carry,
    .submit = lane_submit,
    .withdraw = lane_withdraw,
    .forget = lane_forget,
};
