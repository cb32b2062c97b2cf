/* Chooses each run's `enum strategy`, which says who copies the bytes, from the run's endpoints and
 * devices. */
#include "async/pipeline/pipeline.h"

/* For a smaller chunk, handing a core to the device and taking it back costs as much as the
 * copy. */
#define MIN_SHARED_CHUNK (256 * KIB)

bool strategy_may_share(const ferry_pipeline *pipeline, const ferry_device *device)
{
    return pipeline->device_count == 1 && device->memory.features & FERRY_HOST_VISIBLE &&
           pipeline->chunk_bytes >= MIN_SHARED_CHUNK && pipeline->slot_count <= MAX_PLACED_SLOTS;
}

static bool is_shared(const ferry_pipeline *pipeline)
{
    const struct endpoint *source = &pipeline->source.endpoint, *sink = &pipeline->sink.endpoint;
    return pipeline->slots[0].copy_queue && source->kind == ENDPOINT_MEMORY &&
           source->size / 2 >= pipeline->chunk_bytes &&
           (sink->kind == ENDPOINT_MEMORY || sink->kind == ENDPOINT_NOTHING);
}

static bool is_direct(const ferry_pipeline *pipeline, const struct endpoint *endpoint)
{
    bool direct = endpoint->kind == ENDPOINT_MEMORY && endpoint->size > 0;
    for (size_t i = 0; direct && i < pipeline->device_count; i++) {
        ferry_device *device = pipeline->slots[i].queue->device;
        direct =
            device->staging && device->backend->is_direct(device, endpoint->memory, endpoint->size);
    }
    return direct;
}

void strategy_choose(ferry_pipeline *pipeline)
{
    struct endpoint_io *source = &pipeline->source, *sink = &pipeline->sink;
    source->strategy = sink->strategy = is_shared(pipeline) ? STRATEGY_SHARED : STRATEGY_STAGED;
    if (is_direct(pipeline, &source->endpoint))
        source->strategy = STRATEGY_DIRECT;
    /* A direct download may write beyond the bytes that the run reports as done. So it is used only
     * if it cannot overwrite input, and if there is no other device whose failure would leave a
     * gap. */
    if (pipeline->device_count == 1 && !sink_overwrites_source(pipeline) &&
        is_direct(pipeline, &sink->endpoint))
        sink->strategy = STRATEGY_DIRECT;
}
