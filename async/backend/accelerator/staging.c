/* Each part of the ring is a series of parcels: a label, and then packed rows. */
#include "async/backend/accelerator/staging.h"

#include "async/backend/accelerator/stream.h"
#include "async/core/host_copy.h"

#include <string.h>

/* Most queues move little, so a ring grows to full size only when a move fills the small one. */
#define SMALL_PART (64 * KIB)
#define LARGE_PART (STAGING_BYTES / STAGING_PARTS)

struct label {
    _Alignas(CACHE_LINE) struct mem_ref outside; /* where a download's rows go */
    size_t bytes, rows, pitch;
    bool is_upload;
};

static size_t parcel_bytes(size_t bytes, size_t rows)
{
    return sizeof(struct label) + round_up(bytes * rows, CACHE_LINE);
}

static char *part_start(const struct staging *ring, size_t index)
{
    return ring->buffer->start.at + index * ring->part_bytes;
}

/* Copies between a parcel and the place outside. */
static ferry_status handle_parcel(struct staging *ring, const struct label *label)
{
    ferry_status status = FERRY_OK;
    for (size_t row = 0; status == FERRY_OK && row < label->rows; row++) {
        struct mem_ref inside = {.at = (char *)(label + 1) + row * label->bytes};
        struct mem_ref outside = mem_ref_after(label->outside, row * label->pitch);
        status = label->is_upload ? copy_bytes(inside, outside, label->bytes, false)
                                  : copy_bytes(outside, inside, label->bytes, ring->streaming);
    }
    ring->foreign_failure |= status != FERRY_OK;
    return status;
}

static ferry_status send_held(struct stream *stream)
{
    struct transfer held = stream->staging.held;
    stream->staging.held.rows = 0;
    return held.rows > 0 ? stream->owner->driver->copy(stream->owner, stream->handle, &held)
                         : FERRY_OK;
}

/* Whether one more row of the same size at `next` keeps to a pitch, which it may then set. */
static bool continues(struct mem_ref first, size_t rows, size_t *pitch, struct mem_ref next,
                      size_t bytes)
{
    size_t distance = (uintptr_t)next.at - (uintptr_t)first.at;
    if (rows == 1)
        *pitch = distance;
    return first.region == next.region && next.at > first.at && *pitch >= bytes &&
           distance == rows * *pitch;
}

/* Rows that were allocated together mostly lie evenly spaced, and then go in one call. */
static ferry_status send(struct stream *stream, const struct transfer *transfer)
{
    struct transfer *held = &stream->staging.held, longer = *held;
    if (held->rows > 0 && transfer->rows == 1 && transfer->bytes == held->bytes &&
        continues(held->to, held->rows, &longer.to_pitch, transfer->to, held->bytes) &&
        continues(held->from, held->rows, &longer.from_pitch, transfer->from, held->bytes)) {
        *held = longer;
        held->rows++;
        return FERRY_OK;
    }
    ferry_status status = send_held(stream);
    *held = *transfer;
    return status;
}

/* Waits until the device is done with a closed part, and delivers what has arrived in it. */
static ferry_status empty_part(struct stream *stream, size_t index)
{
    struct staging *ring = &stream->staging;
    struct part *part = &ring->parts[index];
    if (!part->closed)
        return FERRY_OK;
    ferry_status status = stream->owner->driver->event_wait(stream->owner, part->event);
    if (status != FERRY_OK)
        status = FERRY_DEVICE_LOST;
    for (size_t at = 0; status == FERRY_OK && part->has_arrivals && at < part->used;) {
        const struct label *label = (const struct label *)(part_start(ring, index) + at);
        if (!label->is_upload)
            status = handle_parcel(ring, label);
        at += parcel_bytes(label->bytes, label->rows);
    }
    *part = (struct part){.event = part->event};
    return status;
}

static ferry_status next_part(struct stream *stream)
{
    struct staging *ring = &stream->staging;
    struct part *part = &ring->parts[ring->current];
    ferry_status status = send_held(stream);
    if (status == FERRY_OK)
        status = stream->owner->driver->record(stream->owner, stream->handle, &part->event);
    if (status != FERRY_OK)
        return status;
    part->closed = true;
    ring->current = (ring->current + 1) % STAGING_PARTS;
    return empty_part(stream, ring->current);
}

ferry_status staging_drain(struct stream *stream)
{
    ferry_status status = next_part(stream);
    for (size_t i = 1; status == FERRY_OK && i < STAGING_PARTS; i++) /* oldest first */
        status = empty_part(stream, (stream->staging.current + i) % STAGING_PARTS);
    return status;
}

ferry_status staging_flush(struct stream *stream, ferry_status status)
{
    struct staging *ring = &stream->staging;
    bool has_arrivals = false;
    for (size_t i = 0; i < STAGING_PARTS; i++)
        has_arrivals |= ring->parts[i].has_arrivals;
    if (status == FERRY_OK)
        status = has_arrivals ? staging_drain(stream) : send_held(stream);
    ring->held.rows = 0;
    for (size_t i = 0; i < STAGING_PARTS; i++)
        ring->parts[i].has_arrivals = false;
    return status;
}

ferry_status staging_expect(struct stream *stream, size_t bytes)
{
    struct staging *ring = &stream->staging;
    ring->streaming = is_beyond_caches(bytes);
    size_t part_bytes = bytes > STAGING_PARTS * SMALL_PART ? LARGE_PART : SMALL_PART;
    if (ring->part_bytes >= part_bytes)
        return FERRY_OK;
    struct buffer *larger;
    ferry_status status = ring->buffer ? staging_drain(stream) : FERRY_OK;
    if (status == FERRY_OK)
        status = pool_alloc(stream->owner->device.staging, STAGING_PARTS * part_bytes, 0,
                            OWNED_BY_PIPELINE, &larger);
    if (status != FERRY_OK)
        return status == FERRY_NO_MEMORY && ring->buffer ? FERRY_OK : status;
    if (ring->buffer)
        pool_free(ring->buffer);
    ring->buffer = larger;
    ring->part_bytes = part_bytes;
    return FERRY_OK;
}

/* `transfer` fits in an empty part. */
static ferry_status add_parcel(struct stream *stream, struct transfer transfer, bool is_upload)
{
    struct staging *ring = &stream->staging;
    size_t size = parcel_bytes(transfer.bytes, transfer.rows);
    ferry_status status =
        size > ring->part_bytes - ring->parts[ring->current].used ? next_part(stream) : FERRY_OK;
    if (status != FERRY_OK)
        return status;
    struct part *part = &ring->parts[ring->current];
    struct label *label = (struct label *)(part_start(ring, ring->current) + part->used);
    struct mem_ref *outside = is_upload ? &transfer.from : &transfer.to;
    size_t *pitch = is_upload ? &transfer.from_pitch : &transfer.to_pitch;
    *label = (struct label){*outside, transfer.bytes, transfer.rows, *pitch, is_upload};
    *outside = (struct mem_ref){.at = (char *)(label + 1)};
    *pitch = transfer.bytes;
    part->used += size;
    part->has_arrivals |= !is_upload;
    if (is_upload && (status = handle_parcel(ring, label)) != FERRY_OK)
        return status;
    return send(stream, &transfer);
}

ferry_status staging_add(struct stream *stream, const struct transfer *transfer, bool is_upload)
{
    size_t room = stream->staging.part_bytes - sizeof(struct label);
    size_t rows_at_once = max_size(room / transfer->bytes, 1);
    ferry_status status = FERRY_OK;
    for (size_t row = 0; row < transfer->rows; row += rows_at_once)
        for (size_t at = 0; status == FERRY_OK && at < transfer->bytes; at += room) {
            struct transfer some = *transfer;
            some.to.at += row * some.to_pitch + at;
            some.from.at += row * some.from_pitch + at;
            some.rows = min_size(rows_at_once, transfer->rows - row);
            some.bytes = min_size(room, transfer->bytes - at);
            status = add_parcel(stream, some, is_upload);
        }
    return status;
}

void staging_release(struct stream *stream)
{
    struct accelerator *owner = stream->owner;
    for (size_t i = 0; i < STAGING_PARTS; i++)
        if (stream->staging.parts[i].event)
            owner->driver->event_destroy(owner, stream->staging.parts[i].event);
    if (stream->staging.buffer && owner->device.staging) /* or else the pool took it along */
        pool_free(stream->staging.buffer);
}
