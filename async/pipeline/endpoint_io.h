/* The two ends of a pipeline: memory, a descriptor, a callback or nothing, behind one call.
 * Nothing here is called with the lock held. */
#ifndef ASYNC_PIPELINE_ENDPOINT_IO_H
#define ASYNC_PIPELINE_ENDPOINT_IO_H

#include "async/core/queue.h"
#include "async/pipeline/throttle.h"
#include "async/runtime/event_loop.h"

/* Far from zero, so that an end that was never made is noticed. */
enum end_kind { END_MEMORY = 0x46455300, END_FD, END_CALLBACK, END_NOTHING };

/* How a descriptor is used without blocking and without a change to its flags. */
enum fd_mode {
    FD_FILE,   /* it is always ready */
    FD_SOCKET, /* MSG_DONTWAIT */
    FD_SPLICE, /* a pipe as the source: through `relay`, unless the system refuses splice() */
    FD_NOWAIT, /* RWF_NOWAIT, until the descriptor turns out not to take it */
    FD_POLLED  /* only after poll(), and no more than that promises */
};

/* What a ferry_source or a ferry_sink holds. */
struct end {
    enum end_kind kind;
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
ferry_status ends_open(const ferry_source *source, const ferry_sink *sink,
                       const ferry_pipeline_options *options, struct end *from, struct end *to);

static inline bool ends_overlap(const struct end *a, const struct end *b)
{
    return a->is_in_place ||
           (a->kind == END_MEMORY && b->kind == END_MEMORY &&
            ranges_overlap((uintptr_t)a->memory, a->size, (uintptr_t)b->memory, b->size));
}

/* Who moves the bytes between an end and the slots. */
enum strategy {
    STRATEGY_STAGED, /* the port, to or from a slot or its pinned twin */
    STRATEGY_DIRECT, /* the device, as the end is pinned memory */
    STRATEGY_SHARED /* each slot's own thread, for both ends: the device shares the host's memory */
};

struct port {
    bool is_sink;
    enum strategy strategy;
    ferry_queue *queue; /* whose step uses the port */
    struct end end;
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

ferry_status port_create(struct port *port, bool is_sink, ferry_queue *queue);
void port_destroy(struct port *port);

/* Whether the bytes come or go at a pace of their own. */
bool port_is_live(const struct port *port);

enum job_kind port_job_kind(const struct port *port, size_t bytes);

/* Whether it is a source that can be read in pieces of any length, at a pace of its own. */
bool port_is_byte_stream(const struct port *port);

/* Enlarges a pipe that cannot hold a chunk, once in a run. */
void port_enlarge(struct port *port, size_t chunk_bytes);

/* Whether it is a descriptor that would have to be waited for. */
bool port_is_idle(const struct port *port);

/* Moves up to `bytes`, which is not 0. A source that moves none has ended. FERRY_PENDING if a
 * descriptor is not ready. For memory, `data` may be NULL if another does the copy. */
ferry_status port_transfer(struct port *port, char *data, size_t bytes, size_t *moved);

/* After FERRY_PENDING: FERRY_OK to try again now, or FERRY_PENDING for the step to return. It is
 * then resumed when the descriptor is ready, or at the deadline. */
ferry_status port_wait(struct port *port, uint64_t deadline);

/* The run has no more use for the port's end. */
void port_finish(struct port *port);

#endif
