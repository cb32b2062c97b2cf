/* The two ends of a pipeline: memory, a descriptor, a callback or nothing, behind one call.
 * Nothing here is called with the lock held. */
#ifndef ASYNC_PIPELINE_ENDPOINT_IO_H
#define ASYNC_PIPELINE_ENDPOINT_IO_H

#include "async/core/queue.h"
#include "async/pipeline/throttle.h"
#include "async/runtime/event_loop.h"

/* Far from zero, so that an end that was never made is noticed. */
enum endpoint_kind {
    ENDPOINT_MEMORY = 0x46455300,
    ENDPOINT_FD,
    ENDPOINT_CALLBACK,
    ENDPOINT_NOTHING
};

/* How a descriptor is used without blocking and without a change to its flags. */
enum fd_mode {
    FD_FILE,   /* it is always ready */
    FD_SOCKET, /* MSG_DONTWAIT */
    FD_SPLICE, /* a pipe as the source: through `relay`, unless the system refuses splice() */
    FD_NOWAIT, /* RWF_NOWAIT, until the descriptor turns out not to take it */
    FD_POLLED  /* only after poll(), and no more than that promises */
};

/* What a ferry_source or a ferry_sink holds. */
struct endpoint {
    enum endpoint_kind kind;
    int fd;
    enum fd_mode mode;
    bool is_in_place; /* it is a file that both ends use */
    bool may_stop;    /* it is a terminal, which stops a background job that uses it */
    uint64_t size;    /* of memory in bytes, or of nothing in items and then in bytes */
    union {
        uint64_t offset; /* in a file that both ends use, at the run's start */
        char *memory;
        ferry_status (*read)(void *to, size_t capacity, size_t *bytes, void *user);
        ferry_status (*write)(const void *from, size_t bytes, void *user);
    };
    void *user;
};

/* Opens and checks the caller's two ends, each alone and as a pair. */
ferry_status endpoints_open(const ferry_source *source, const ferry_sink *sink,
                            const ferry_pipeline_options *options, struct endpoint *from,
                            struct endpoint *to);

static inline bool endpoints_overlap(const struct endpoint *a, const struct endpoint *b)
{
    return a->is_in_place ||
           (a->kind == ENDPOINT_MEMORY && b->kind == ENDPOINT_MEMORY &&
            ranges_overlap((uintptr_t)a->memory, a->size, (uintptr_t)b->memory, b->size));
}

/* Who moves the bytes between an end and the slots. */
enum strategy {
    STRATEGY_STAGED, /* the port, to or from a slot or its pinned twin */
    STRATEGY_DIRECT, /* the device, as the end is pinned memory */
    STRATEGY_SHARED /* each slot's own thread, for both ends: the device shares the host's memory */
};

struct endpoint_io {
    bool is_sink;
    enum strategy strategy;
    ferry_queue *queue; /* whose step uses the port */
    struct endpoint endpoint;
    _Atomic uint64_t position; /* bytes moved in this run */

    /* The loop would make the caller's descriptor non-blocking for all who share it. So it
     * watches this one instead, which watches the caller's. */
    int epoll;
    struct watch watch;
    bool parked_before;

    int relay[2];             /* the source's own pipe, which is empty between transfers */
    struct throttle throttle; /* the sink's pace */
    bool is_enlarged;         /* port_enlarge() has been called in this run */
};

ferry_status endpoint_io_create(struct endpoint_io *io, bool is_sink, ferry_queue *queue);
void endpoint_io_destroy(struct endpoint_io *io);

/* Whether the bytes come or go at a pace of their own. */
bool endpoint_io_is_live(const struct endpoint_io *io);

enum job_kind endpoint_io_job_kind(const struct endpoint_io *io, size_t bytes);

/* Whether it is a source that can be read in pieces of any length, at a pace of its own. */
bool endpoint_io_is_byte_stream(const struct endpoint_io *io);

/* Enlarges a pipe that cannot hold a chunk, once in a run. */
void endpoint_io_enlarge(struct endpoint_io *io, size_t chunk_bytes);

/* Whether it is a descriptor that would have to be waited for. */
bool endpoint_io_is_idle(const struct endpoint_io *io);

/* Moves up to `bytes`, which is not 0. A source that moves none has ended. FERRY_PENDING if a
 * descriptor is not ready. For memory, `data` may be NULL if another does the copy. */
ferry_status endpoint_io_transfer(struct endpoint_io *io, char *data, size_t bytes,
                                  size_t *transferred);

/* After FERRY_PENDING: FERRY_OK to try again now, or FERRY_PENDING for the step to return. It is
 * then resumed when the descriptor is ready, or at the deadline. */
ferry_status endpoint_io_wait(struct endpoint_io *io, uint64_t deadline);

/* The run has no more use for the port's end. */
void endpoint_io_finish(struct endpoint_io *io);

#endif
