/* Kernels on a thread of this process, in its own memory: one debugger sees everything. */
#include "async/backend/host/host.h"

#include "async/backend/cpu/dl_module.h"
#include "async/backend/cpu/module_cache.h"
#include "async/backend/cpu/ring_producer.h"
#include "async/backend/host/race_check.h"
#include "async/os/pages.h"
#include "async/os/system.h"
#include "pool/base/error.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define CHECK "check"

struct host {
    ferry_device device;
    struct channel channel;
    struct library library;
    struct ring *ring;
    int doorbell;
    pthread_t runner;
    bool running;
};

static struct host *host_of(ferry_device *device)
{
    return CONTAINER_OF(device, struct host, device);
}

static ferry_status open_module(struct library *library, struct loaded *loaded, int *fd)
{
    ferry_status status = module_open(*fd < 0 ? loaded->path : NULL, fd, &loaded->module);
    if (status != FERRY_OK || loaded->path || !library->checked)
        return status;
    status = check_attach(loaded->module);
    if (status != FERRY_OK)
        module_close(loaded->module);
    return status;
}

static ferry_status close_module(struct library *library, uint64_t module)
{
    (void)library;
    module_close(module);
    return FERRY_OK;
}

static ferry_status find_function(struct library *library, uint64_t module, const char *name,
                                  uint64_t *entry)
{
    (void)library;
    return module_find(module, name, entry);
}

/* Only a kernel that corrupts this process can break the channel, and then nothing helps. */
static void ignore_break(struct channel *channel, const char *reason)
{
    (void)channel, (void)reason;
}

/* The process's signals are the application's, so its threads need nothing. */
static void enter(void)
{
}

static void *run_kernels(void *argument)
{
    struct host *host = argument;
    runner_main(host->ring, host->doorbell, &(struct runner_hooks){enter, check_call});
    return NULL;
}

static ferry_status host_probe(const char *variant)
{
    if (*variant && strcmp(variant, CHECK) != 0)
        return fail(FERRY_UNAVAILABLE,
                    "there is no such device; try \"host\" or \"host:" CHECK "\"");
    return FERRY_OK;
}

static bool host_list(size_t index, struct device_variant *variant)
{
    if (index == 1)
        *variant = (struct device_variant){
            CHECK,
            "host, running kernels as a GPU may, so that one that needs a single core fails"};
    return index <= 1;
}

static ferry_status host_open(ferry_device *device, const char *variant,
                              const ferry_device_options *options)
{
    struct host *host = host_of(device);
    host->doorbell = -1;
    host->library = (struct library){.open = open_module,
                                     .close = close_module,
                                     .find = find_function,
                                     .in_application = true,
                                     .checked = *variant};
    device_use_cores(device, options->cores);
    if (host->library.checked)
        device->memory.name = "host:" CHECK;
    device->pid = getpid();
    device->memory.features = FERRY_HOST_VISIBLE | FERRY_POINTERS | FERRY_STATICS;
    pages_supply(&device->memory);
    pages_supply(&device->pinned);

    char *ring;
    ferry_status status = pages_map(-1, sizeof *host->ring, &ring);
    if (status != FERRY_OK)
        return status;
    host->ring = (struct ring *)ring;
    status = pages_warm(ring, sizeof *host->ring);
    if (status == FERRY_OK)
        status = channel_open(&host->channel, device, host->ring, ignore_break, &host->doorbell);
    if (status != FERRY_OK)
        return status;
    errno = thread_start_with_main_stack(&host->runner, "ferry-kernels", run_kernels, host);
    host->running = errno == 0;
    return host->running ? FERRY_OK : fail(FERRY_NO_MEMORY, "cannot start a thread: %m");
}

static void host_close(ferry_device *device)
{
    struct host *host = host_of(device);
    if (host->running) {
        host->ring->host.stop = true;
        runner_wake(host->ring, 0);
        pthread_join(host->runner, NULL);
    }
    channel_close(&host->channel);
    fd_close(&host->doorbell);
    if (host->ring)
        munmap(host->ring, sizeof *host->ring);
    library_release(&host->library, module_close);
}

static ferry_status host_load(ferry_device *device, const ferry_kernel_options *options,
                              ferry_kernel *kernel)
{
    return library_load(&host_of(device)->library, options, kernel);
}

static ferry_status host_unload(ferry_device *device, const ferry_kernel *kernel)
{
    return library_unload(&host_of(device)->library, kernel);
}

static bool host_submit(ferry_device *device, struct command *command)
{
    return channel_submit(&host_of(device)->channel, command);
}

static void host_withdraw(ferry_device *device, ferry_queue *queue)
{
    channel_withdraw(&host_of(device)->channel, queue);
}

const struct backend_ops host_device = {
    .name = "host",
    .description = "a thread of the calling process, for debugging and CPU pipelines",
    .size = sizeof(struct host),
    .probe = host_probe,
    .list = host_list,
    .open = host_open,
    .close = host_close,
    .load = host_load,
    .unload = host_unload,
    .submit = host_submit,
    .withdraw = host_withdraw,
};
