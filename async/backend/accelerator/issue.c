/* Issues one command to the driver, according to its kind. Native commands are handled here. */
#include "async/backend/accelerator/stream.h"
#include "pool/base/error.h"

static ferry_native_memory describe(struct accelerator *owner, uint64_t value)
{
    if (owner->device.memory.features & FERRY_POINTERS)
        return (ferry_native_memory){.address = value};
    struct mem_ref ref = accelerator_mem_ref(owner, value);
    if (!ref.region)
        return (ferry_native_memory){0};
    return (ferry_native_memory){.object = ref.region->handle,
                                 .offset = (size_t)(ref.at - ref.region->base)};
}

static ferry_status issue_native(struct stream *stream, struct command *command)
{
    struct accelerator *owner = stream->owner;
    const uint64_t *values = command->payload;
    ferry_native_memory memory[MAX_PARAMETERS];
    for (size_t i = 0; i < command->count; i++)
        memory[i] = describe(owner, values[i]);
    ferry_native_call call = {sizeof call, stream->handle, .memory = memory,
                              .count = command->count};
    ferry_status status = owner->driver->native_begin(owner, &call);
    if (status != FERRY_OK)
        return status;

    command_set_current(command);
    error_before_callback();
    status = error_after_callback(command->native.enqueue(&call, command->native.user),
                                  "a function of ferry_native()");
    command_set_current(NULL);
    if (owner->driver->native_end)
        owner->driver->native_end(owner);
    return status;
}

ferry_status stream_issue(struct stream *stream, struct command *command, bool *is_hazard)
{
    if (command->kind == COMMAND_COPY)
        return stream_copy(stream, command, is_hazard);
    *is_hazard = command->kind == COMMAND_NATIVE || command->launch.has_raw_pointers;
    return command->kind == COMMAND_NATIVE
               ? issue_native(stream, command)
               : stream->owner->driver->launch(stream->owner, stream->handle, command);
}
