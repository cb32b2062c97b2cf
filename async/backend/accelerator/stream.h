/* A driver's stream, and the work that is on its way through it. */
#ifndef ASYNC_BACKEND_ACCELERATOR_STREAM_H
#define ASYNC_BACKEND_ACCELERATOR_STREAM_H

#include "async/backend/accelerator/accelerator.h"
#include "async/backend/accelerator/staging.h"

/* A piece of the stream's work, or a wait for another stream's. */
struct flight {
    struct command *command; /* NULL for a wait */
    struct flight *followed; /* what that is for */
    uint64_t tick, issued_at;
    struct failure *failure; /* why it could not be issued */
    bool is_hazard;          /* memory outside the device may change until it lands */
    unsigned references;
    TAILQ_ENTRY(flight) link;

    void *event; /* outlives the flight, as the device reuses the record */
};

struct stream {
    struct accelerator *owner;
    ferry_queue *queue; /* NULL for the device's own, which has no flights */

    /* The issuer's. */
    void *handle;
    struct staging staging;

    /* Under the engine's lock. One job hands flights to the driver, and one waits for them. */
    struct flight_list pending, flying;
    struct job issuer, lander;
    bool issuing, landing;
    size_t hazards; /* among the flying */
    uint64_t landed_at;
    struct event changed;
};

/* All below are called without the lock. */

/* NULL if the host is out of memory. The driver is not called yet. */
struct stream *stream_new(struct accelerator *owner, ferry_queue *queue);
ferry_status stream_open(struct stream *stream);
void stream_free(struct stream *stream);

/* Waits until earlier work no longer changes memory outside the device; or has ended, if `all`.
 * FERRY_CANCELLED if the queue has failed. */
ferry_status stream_take_turn(struct stream *stream, bool all);

/* Hands work to the driver, and tells whether that is a hazard. */
ferry_status stream_issue(struct stream *stream, struct command *command, bool *is_hazard);

/* The same for a COMMAND_COPY. */
ferry_status stream_move(struct stream *stream, const struct command *command, bool *is_hazard);

#endif
