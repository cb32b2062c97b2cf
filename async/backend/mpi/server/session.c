/* The server uses its device below the pools: it obtains regions, and runs bare work on them. */
#include "async/backend/mpi/server/session.h"

#include "async/backend/mpi/framing.h"
#include "async/backend/mpi/kernel_file.h"
#include "async/device/open.h"
#include "pool/base/error.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

ferry_status lent_open(int client, const struct request *request, struct lent **result)
{
    struct lent *lent = calloc(1, sizeof *lent);
    if (!lent)
        return fail_heap();
    ferry_device_options options = {sizeof options, .kernel_timeout = request->kernel_timeout,
                                    .cores = request->cores};
    ferry_status status =
        device_open_unprofiled((const char *)(request + 1), &options, &lent->device);
    if (status != FERRY_OK) {
        free(lent);
        return status;
    }
    struct memory_provider *memory = &lent->device->memory;
    lent->client = client;
    lent->client_handle = request->device;
    lent->elsewhere = (struct region){PTRDIFF_MAX, .remote = memory->copy_sync ? memory : NULL};
    *result = lent;
    return FERRY_OK;
}

void lent_close(struct lent *lent)
{
    struct memory_provider *memory = &lent->device->memory;
    VECTOR_FOREACH(left, &lent->holdings) {
        memory->free(memory, left->region, left->offset, left->bytes);
        if ((left->region->kept -= left->bytes) == 0)
            free(left->region);
    }
    free(lent->holdings.items);
    ferry_close(lent->device); /* the client has been told of each failure */
    kernel_files_remove(lent->folder);
    free(lent);
}

bool lent_hold(struct lent *lent, struct region *region)
{
    if (!VECTOR_RESERVE(&lent->holdings, 1))
        return false;
    VECTOR_PUSH(&lent->holdings) = (struct holding){region, 0, region->bytes};
    return true;
}

bool lent_let_go(struct lent *lent, struct region *region, size_t offset, size_t bytes)
{
    if (!VECTOR_RESERVE(&lent->holdings, 1))
        return false;
    struct holding *holding = lent->holdings.items;
    while (holding->region != region ||
           !range_fits(offset - holding->offset, bytes, holding->bytes))
        holding++;
    size_t end = offset + bytes;
    struct holding before = {region, holding->offset, offset - holding->offset};
    struct holding after = {region, end, holding->offset + holding->bytes - end};
    *holding = lent->holdings.items[--lent->holdings.count];
    if (before.bytes > 0)
        VECTOR_PUSH(&lent->holdings) = before;
    if (after.bytes > 0)
        VECTOR_PUSH(&lent->holdings) = after;
    region->kept -= bytes;
    return true;
}

struct mem_ref lent_place(struct lent *lent, uint64_t address, size_t bytes)
{
    VECTOR_FOREACH(holding, &lent->holdings) {
        size_t offset = address - holding->region->device_address;
        if (range_fits(offset - holding->offset, bytes, holding->bytes))
            return (struct mem_ref){holding->region, holding->region->base + offset};
    }
    return (struct mem_ref){&lent->elsewhere, (char *)address};
}

/* A number that is never 0, and changes with each loss and each restart. */
static uint64_t health_of(const ferry_device *device)
{
    return device->lost ? 2 * device->lost->serial + 2 : 2 * (uint64_t)device->pid + 1;
}

bool lent_tell_health(struct lent *lent)
{
    const ferry_device *device = lent->device;
    if (lent->told_health == health_of(device))
        return true;
    const char *loss = device->lost ? device->lost->message : "";
    struct health health = {lent->client_handle, device->pid};
    if (!wire_put(lent->client, TELL_HEALTH, 0, &health, offsetof(struct health, loss), loss,
                  strlen(loss) + 1))
        return false;
    lent->told_health = health_of(device);
    return true;
}

void lent_interrupt(struct lent *lent)
{
    const ferry_device *device = lent->device;
    if (device->memory.features & FERRY_ISOLATED && !device->lost)
        kill((pid_t)device->pid, SIGKILL);
}
