/* A stream's ring of pinned memory, for bytes that the driver cannot copy directly. The CPU fills
 * or empties one part of the ring while the device works on another. Call these functions without
 * the engine lock. */
#ifndef ASYNC_BACKEND_ACCELERATOR_STAGING_H
#define ASYNC_BACKEND_ACCELERATOR_STAGING_H

#include "async/backend/accelerator/accelerator.h"

#define STAGING_PARTS 4

/* All zeros is a valid ring that has no memory yet. */
struct staging {
    struct buffer *buffer;
    size_t part_bytes, current;
    struct part {
        size_t used;
        void *event;
        bool closed;        /* `event` was recorded after the part's last transfer */
        bool has_downloads; /* downloaded bytes remain to be copied out */
    } parts[STAGING_PARTS];

    struct transfer batch; /* not yet issued, because the next transfer may extend it */
    bool streaming;        /* this command's downloads are written with non-temporal stores */
    bool foreign_failure;  /* the last failure came from another device */
};

/* Allocates or grows the ring for a command that may stage `bytes` bytes. Call it before
 * staging_add(). */
ferry_status staging_reserve(struct stream *stream, size_t bytes);

/* Stages a transfer. One side is this device's memory, and the other may be any other memory. An
 * upload's source is read before the call returns. */
ferry_status staging_add(struct stream *stream, const struct transfer *transfer, bool is_upload);

/* Issues all transfers that were added, and waits for the downloads among them. If `status`, the
 * command's result so far, is a failure, it discards them instead. Returns the first failure. */
ferry_status staging_flush(struct stream *stream, ferry_status status);

/* Flushes the ring, and then waits until the stream has finished all work issued to it. */
ferry_status staging_drain(struct stream *stream);

void staging_release(struct stream *stream);

#endif
