/* A stream's ring of pinned memory, for bytes that the driver cannot copy directly. The CPU fills
 * or empties one part while the device works on another. Nothing here is called with the lock held.
 */
#ifndef ASYNC_BACKEND_ACCELERATOR_STAGING_H
#define ASYNC_BACKEND_ACCELERATOR_STAGING_H

#include "async/backend/accelerator/accelerator.h"

#define STAGING_PARTS 4

/* Zero is a ring with no memory yet. */
struct staging {
    struct buffer *buffer;
    size_t part_bytes, current;
    struct part {
        size_t used;
        void *event;
        bool closed;       /* the event covers all that is in it */
        bool has_arrivals; /* bytes that are yet to be copied out */
    } parts[STAGING_PARTS];

    struct transfer held; /* not yet given to the driver, as the next may continue it */
    bool streaming;       /* the downloads of this piece of work are written past the caches */
    bool foreign_failure; /* the last failure was another device's */
};

/* Before a piece of work that may stage this many bytes. */
ferry_status staging_expect(struct stream *stream, size_t bytes);

/* One side is the device's; the other may be anywhere else. An upload reads its source now. */
ferry_status staging_add(struct stream *stream, const struct transfer *transfer, bool is_upload);

/* Gives the driver all that was added, and waits for the downloads among it. After a failure of
 * the work, `status`, it drops them instead. Returns the first failure. */
ferry_status staging_flush(struct stream *stream, ferry_status status);

/* Flushes, and then waits until the stream has done all that it was given. */
ferry_status staging_drain(struct stream *stream);

void staging_release(struct stream *stream);

#endif
