/* From memory to memory, a slot's next chunk is known before the last has left it. So one pass
 * takes the output out and brings that input in, for about the cost of one copy. The feed step
 * then finds the slot filled. */
#include "async/pipeline/pipeline.h"
#include "async/vector_copy.h"

bool exchange_chunks(ferry_pipeline *pipeline, struct slot *slot)
{
    const struct end *source = &pipeline->source.end;
    struct port *sink = &pipeline->sink;
    if (slot->downloads || source->kind != END_MEMORY || !port_streams(sink))
        return false;
    /* Every chunk of memory is full but the last. */
    uint64_t next = slot->input_end + (pipeline->slot_count - 1) * pipeline->chunk_bytes;
    if (slot->chunk.items < pipeline->options.chunk_items || next >= source->size)
        return false;

    size_t in_bytes = min_size(pipeline->chunk_bytes, source->size - next);
    size_t out_bytes = min_size(slot->chunk.out_bytes, sink->end.size - sink->position);
    if (out_bytes == 0)
        return false;
    slot->written = slot->refilled = min_size(in_bytes, out_bytes);
    vector_copy_pair((struct copy_pair){.out_to = sink->end.memory + sink->position,
                                        .out_from = slot->host_out,
                                        .in_to = slot->host_in + pipeline->history_bytes,
                                        .in_from = source->memory + next,
                                        .out_bytes = slot->written,
                                        .in_bytes = slot->written});
    sink->position += slot->written;
    return true;
}
