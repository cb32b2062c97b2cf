/* How a run's bytes travel. It is chosen here, once, from the run's ends and its devices. */
#include "async/pipeline/pipeline.h"

/* Lending a core to the device and taking it back costs as much as copying a smaller chunk. */
#define MIN_SHARED_CHUNK (256 * KIB)

bool strategy_may_share(const ferry_pipeline *pipeline, const ferry_device *device)
{
    return pipeline->device_count == 1 && device->memory.features & FERRY_HOST_VISIBLE &&
           pipeline->chunk_bytes >= MIN_SHARED_CHUNK && pipeline->slot_count <= MAX_PLACES;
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
    /* Such a download may pass what the sink is said to hold, so it must not overwrite input, nor
     * leave a gap if another device fails. */
    if (pipeline->device_count == 1 && !sink_overwrites_source(pipeline) &&
        is_direct(pipeline, &sink->endpoint))
        sink->strategy = STRATEGY_DIRECT;
}
