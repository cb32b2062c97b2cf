/* A chunk's upload to, and download from, a device whose memory the host cannot access.
 * stage_chunk() in stage.c calls these functions before and after the user's stage.
 *
 * Uploads, the stage's work and downloads have a queue each, so the three overlap, and the device
 * itself orders them. The source fills, and the sink empties, each slot's pinned staging buffer.
 * Memory that the device can copy directly (STRATEGY_DIRECT) bypasses the staging buffer.
 *
 * On a device whose cores both copy and compute (`copies_on_cores`), a chunk would move to another
 * cache with each queue. There the slots alternate between two streams, of one queue each. A
 * chunk's upload, work and download all go on one stream, and only the stages' work is ordered
 * between the two.
 */
#include "async/core/submission.h"
#include "async/core/zero.h"
#include "async/pipeline/pipeline.h"

#include <string.h>

/* Enqueues the zeroing and the upload, and makes the slot's queue wait for what the stage's work
 * depends on. */
static ferry_status upload(ferry_pipeline *pipeline, struct slot *slot, size_t bytes,
                           const struct stale stale[STALE_RANGES])
{
    size_t staged = pipeline->history_bytes + bytes;
    bool direct = pipeline->source.strategy == STRATEGY_DIRECT && !slot->is_flush;
    if (pipeline->source.endpoint.kind == ENDPOINT_NOTHING || direct)
        staged = pipeline->history_bytes;

    struct submission submission;
    ferry_signal uploaded;
    submission_begin(&submission, slot->uploads);
    for (size_t i = 0; i < STALE_RANGES; i++) {
        struct command *fill = zero_add_range(&submission, stale[i].start, stale[i].bytes);
        if (fill)
            fill->copy.no_waiters = slot->uploads == slot->queue;
    }
    struct command *command = submission_add_copies(&submission, 2);
    if (command)
        command->copy.no_waiters = slot->uploads == slot->queue;
    command_add_copy(command, slot->in->start, (struct mem_ref){.at = slot->host_in}, staged);
    if (direct)
        command_add_copy(
            command, mem_ref_after(slot->in->start, staged),
            (struct mem_ref){.at = pipeline->source.endpoint.memory + slot->input_end - bytes},
            bytes);
    ferry_status status =
        submission_end(&submission, (struct buffer *[]){slot->in, slot->out}, 2, &uploaded);
    if (status != FERRY_OK)
        return status;
    if (slot->uploads != slot->queue)
        return ferry_after(slot->queue, uploaded);
    /* With two streams, the stage's work must follow that of the device's previous chunk. */
    size_t index = (size_t)(slot - pipeline->slots) + pipeline->slot_count - pipeline->device_count;
    const struct slot *previous = &pipeline->slots[index % pipeline->slot_count];
    return previous->queue == slot->queue ? FERRY_OK : ferry_after(slot->queue, previous->computed);
}

ferry_status slot_upload(ferry_pipeline *pipeline, struct slot *slot, size_t bytes,
                         const struct stale stale[STALE_RANGES])
{
    if (!slot->uploads) {
        for (size_t i = 0; i < STALE_RANGES; i++)
            memset(stale[i].start.at, 0, stale[i].bytes);
        slot->queue->device->bytes_to_device += pipeline->history_bytes + bytes;
        return FERRY_OK;
    }
    ferry_status status = upload(pipeline, slot, bytes, stale);
    return status == FERRY_OK ? ferry_mark(slot->queue, &slot->uploaded) : status;
}

/* Whether a mark waits for a signal that the user gave, and not for the library's own zeroing. */
static bool waits_for_user(const struct command *mark)
{
    return mark->prior.timeline != 0 && !zero_owns_signal(mark->queue->device, mark->prior);
}

/* Whether `out_bytes` is final: none of the stage's unfinished commands could change it. */
static bool out_bytes_is_final(const struct slot *slot)
{
    bool is_final = true;
    engine_lock();
    const struct command *command;
    TAILQ_FOREACH_REVERSE(command, &slot->queue->commands, command_list, link) {
        if (command->tick < slot->uploaded.tick)
            break;
        if (command->kind == COMMAND_COPY)
            is_final &= command->copy.traffic.to_host == 0;
        else
            is_final &= command->kind == COMMAND_LAUNCH ||
                        (command->kind == COMMAND_MARK && !waits_for_user(command));
    }
    engine_unlock();
    return is_final;
}

ferry_status slot_download(ferry_pipeline *pipeline, struct slot *slot, size_t default_bytes,
                           ferry_signal *done)
{
    *done = slot->computed;
    if (!slot->downloads)
        return FERRY_OK;
    struct feed *feed = &pipeline->feed;
    const struct endpoint *sink = &pipeline->sink.endpoint;
    bool is_final = out_bytes_is_final(slot);
    size_t bytes = is_final ? slot->chunk.out_bytes : default_bytes;
    bool fits = bytes <= pipeline->out_capacity;
    /* Once the size of one chunk is unknown, so is the offset in the sink of every later chunk. The
     * rest of the run then downloads to the staging buffers. */
    if (!is_final || !fits || !range_fits(feed->sink_position, bytes, sink->size))
        slot->sink_strategy = pipeline->sink.strategy = STRATEGY_STAGED;
    slot->downloaded = fits && sink->kind != ENDPOINT_NOTHING ? bytes : 0;
    char *to = slot->sink_strategy == STRATEGY_DIRECT ? sink->memory + feed->sink_position
                                                      : slot->host_out;
    feed->sink_position += bytes;

    struct submission submission;
    submission_begin(&submission, slot->downloads);
    if (slot->downloads != slot->queue)
        submission_add_wait(&submission, *done, false);
    command_add_copy(submission_add_copies(&submission, 1), (struct mem_ref){.at = to},
                     slot->out->start, slot->downloaded);
    return submission_end(&submission, &slot->out, 1, done);
}

ferry_status slot_download_rest(ferry_pipeline *pipeline, struct slot *slot)
{
    size_t downloaded = slot->downloaded, bytes = slot->chunk.out_bytes;
    if (!slot->downloads || bytes <= downloaded || pipeline->sink.endpoint.kind == ENDPOINT_NOTHING)
        return FERRY_OK;
    ferry_device *device = slot->queue->device;
    slot->downloaded = bytes;
    device->bytes_to_host += bytes - downloaded;
    return device->memory.copy_sync(&device->memory,
                                    mem_ref_device_address(slot->out->start) + downloaded,
                                    slot->host_out + downloaded, bytes - downloaded, false);
}
