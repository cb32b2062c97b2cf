/* Handing one piece of work to the driver. */
#include "async/backend/accelerator/stream.h"
#include "pool/base/error.h"

static ferry_native_memory describe(struct accelerator *owner, uint64_t value)
{
    if (owner->device.memory.features & FERRY_POINTERS)
        return (ferry_native_memory){.address = value};
    struct place place = accelerator_place(owner, value);
    if (!place.region)
        return (ferry_native_memory){0};
    return (ferry_native_memory){.object = place.region->handle,
                                 .offset = (size_t)(place.at - place.region->base)};
}

static ferry_status issue_native(struct stream *stream, struct work *work)
{
    struct accelerator *owner = stream->owner;
    const uint64_t *values = work->payload;
    ferry_native_memory memory[MAX_PARAMETERS];
    for (size_t i = 0; i < work->count; i++)
        memory[i] = describe(owner, values[i]);
    ferry_native_call call = {sizeof call, stream->handle, .memory = memory, .count = work->count};
    ferry_status status = owner->driver->native_begin(owner, &call);
    if (status != FERRY_OK)
        return status;

    work_set_current(work);
    error_before_callback();
    status = error_after_callback(work->native.enqueue(&call, work->native.user),
                                  "a function of ferry_native()");
    work_set_current(NULL);
    if (owner->driver->native_end)
        owner->driver->native_end(owner);
    return status;
}

ferry_status stream_issue(struct stream *stream, struct work *work, bool *is_hazard)
{
    if (work->kind == WORK_MOVE)
        return stream_move(stream, work, is_hazard);
    *is_hazard = work->kind == WORK_NATIVE || work->launch.strays;
    return work->kind == WORK_NATIVE
               ? issue_native(stream, work)
               : stream->owner->driver->launch(stream->owner, stream->handle, work);
}
