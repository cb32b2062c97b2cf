/* Opening and closing a session, and tracking its memory. The server bypasses the device's pools:
 * it allocates regions from the memory provider, and runs commands directly on them. */
#include "async/backend/mpi/server/session.h"

#include "async/backend/mpi/framing.h"
#include "async/backend/mpi/kernel_file.h"
#include "async/device/open.h"
#include "pool/base/error.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

ferry_status session_open(int client_rank, const struct request *request, struct session **result)
{
    struct session *session = calloc(1, sizeof *session);
    if (!session)
        return fail_heap();
    ferry_device_options options = {sizeof options, .kernel_timeout = request->kernel_timeout,
                                    .cores = request->cores};
    ferry_status status =
        device_open_unprofiled((const char *)(request + 1), &options, &session->device);
    if (status != FERRY_OK) {
        free(session);
        return status;
    }
    struct memory_provider *memory = &session->device->memory;
    session->client_rank = client_rank;
    session->client_handle = request->device;
    session->adopted_memory =
        (struct region){PTRDIFF_MAX, .remote = memory->copy_sync ? memory : NULL};
    *result = session;
    return FERRY_OK;
}

void session_close(struct session *session)
{
    struct memory_provider *memory = &session->device->memory;
    VECTOR_FOREACH(left, &session->allocations) {
        memory->free(memory, left->region, left->offset, left->bytes);
        if ((left->region->kept -= left->bytes) == 0)
            free(left->region);
    }
    free(session->allocations.items);
    ferry_close(session->device); /* the client has been told of each failure */
    kernel_file_remove_folder(session->folder);
    free(session);
}

bool session_add_region(struct session *session, struct region *region)
{
    if (!VECTOR_RESERVE(&session->allocations, 1))
        return false;
    VECTOR_PUSH(&session->allocations) = (struct allocation){region, 0, region->bytes};
    return true;
}

bool session_remove_range(struct session *session, struct region *region, size_t offset,
                          size_t bytes)
{
    if (!VECTOR_RESERVE(&session->allocations, 1))
        return false;
    struct allocation *allocation = session->allocations.items;
    while (allocation->region != region ||
           !range_fits(offset - allocation->offset, bytes, allocation->bytes))
        allocation++;
    size_t end = offset + bytes;
    struct allocation before = {region, allocation->offset, offset - allocation->offset};
    struct allocation after = {region, end, allocation->offset + allocation->bytes - end};
    *allocation = session->allocations.items[--session->allocations.count];
    if (before.bytes > 0)
        VECTOR_PUSH(&session->allocations) = before;
    if (after.bytes > 0)
        VECTOR_PUSH(&session->allocations) = after;
    region->kept -= bytes;
    return true;
}

struct mem_ref session_mem_ref(struct session *session, uint64_t address, size_t bytes)
{
    VECTOR_FOREACH(allocation, &session->allocations) {
        size_t offset = address - allocation->region->device_address;
        if (range_fits(offset - allocation->offset, bytes, allocation->bytes))
            return (struct mem_ref){allocation->region, allocation->region->base + offset};
    }
    return (struct mem_ref){&session->adopted_memory, (char *)address};
}

/* Returns a number that is never 0, and that changes with each loss and each restart. */
static uint64_t health_of(const ferry_device *device)
{
    return device->lost ? 2 * device->lost->serial + 2 : 2 * (uint64_t)device->pid + 1;
}

bool session_report_health(struct session *session)
{
    const ferry_device *device = session->device;
    if (session->reported_health == health_of(device))
        return true;
    const char *loss = device->lost ? device->lost->message : "";
    struct health health = {session->client_handle, device->pid};
    if (!framing_append(session->client_rank, RESP_HEALTH, 0, &health,
                        offsetof(struct health, loss), loss, strlen(loss) + 1))
        return false;
    session->reported_health = health_of(device);
    return true;
}

void session_interrupt(struct session *session)
{
    const ferry_device *device = session->device;
    if (device->memory.features & FERRY_ISOLATED && !device->lost)
        kill((pid_t)device->pid, SIGKILL);
}
