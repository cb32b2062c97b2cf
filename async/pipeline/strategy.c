/* How a run's bytes travel. It is chosen here, once, from the run's ends and its devices. */
#include "async/pipeline/pipeline.h"

/* Lending a core to the device and taking it back costs as much as copying a smaller chunk. */
#define LEAST_SHARED_CHUNK (256 * KIB)

bool strategy_may_share(const ferry_pipeline *pipeline, const ferry_device *device)
{
    return pipeline->device_count == 1 && device->memory.features & FERRY_HOST_VISIBLE &&
           pipeline->chunk_bytes >= LEAST_SHARED_CHUNK && pipeline->slot_count <= MAX_PLACES;
}

static bool is_shared(const ferry_pipeline *pipeline)
{
    const struct end *source = &pipeline->source.end, *sink = &pipeline->sink.end;
    return pipeline->slots[0].copies && source->kind == END_MEMORY &&
           source->size / 2 >= pipeline->chunk_bytes &&
           (sink->kind == END_MEMORY || sink->kind == END_NOTHING);
}

static bool is_direct(const ferry_pipeline *pipeline, const struct end *end)
{
    bool direct = end->kind == END_MEMORY && end->size > 0;
    for (size_t i = 0; direct && i < pipeline->device_count; i++) {
        ferry_device *device = pipeline->slots[i].queue->device;
        direct = device->staging && device->backend->is_direct(device, end->memory, end->size);
    }
    return direct;
}

void strategy_choose(ferry_pipeline *pipeline)
{
    struct port *source = &pipeline->source, *sink = &pipeline->sink;
    source->strategy = sink->strategy = is_shared(pipeline) ? STRATEGY_SHARED : STRATEGY_STAGED;
    if (is_direct(pipeline, &source->end))
        source->strategy = STRATEGY_DIRECT;
    /* Such a download may pass what the sink is said to hold, so it must not overwrite input, nor
     * leave a gap if another device fails. */
    if (pipeline->device_count == 1 && !sink_follows_source(pipeline) &&
        is_direct(pipeline, &sink->end))
        sink->strategy = STRATEGY_DIRECT;
}
