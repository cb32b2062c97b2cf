/* A stream of the driver, and the operations that are in flight on it. */
#ifndef ASYNC_BACKEND_ACCELERATOR_STREAM_H
#define ASYNC_BACKEND_ACCELERATOR_STREAM_H

#include "async/backend/accelerator/accelerator.h"
#include "async/backend/accelerator/staging.h"

/* An operation in flight: a command, or a wait for an operation of another stream. */
struct inflight_op {
    struct command *command;      /* NULL for a wait */
    struct inflight_op *followed; /* the operation that a wait is for */
    uint64_t tick;
    uint64_t issued_at;      /* a time; 0 if the operation has no event to wait for */
    struct failure *failure; /* why it could not be issued, or why it failed */
    bool is_hazard;          /* it may write memory outside the device until it completes */
    unsigned references;
    TAILQ_ENTRY(inflight_op) link;

    void *event; /* kept when the struct is reused for another operation */
};

struct stream {
    struct accelerator *owner;
    ferry_queue *queue; /* NULL for the device's own stream, which has no inflight_ops */

    /* Only the submit job writes these. */
    void *handle;
    struct staging staging;

    /* Under the engine lock. The submit job issues the `pending` operations to the driver and moves
     * them to `issued`. The completion job waits for the `issued` ones. */
    struct inflight_list pending, issued;
    struct job submit_job, completion_job;
    bool submit_job_active, completion_job_active;
    size_t hazards; /* how many of `issued` have `is_hazard` set */
    uint64_t completed_at;
    struct event changed;
};

/* Call all functions below without the engine lock. */

/* Returns NULL if the host is out of memory. It does not call the driver. */
struct stream *stream_new(struct accelerator *owner, ferry_queue *queue);

/* Creates the driver's stream if there is none yet. Call it before issuing each operation. */
ferry_status stream_open(struct stream *stream);

/* Waits for both jobs to end, and frees the stream. Accepts NULL. */
void stream_free(struct stream *stream);

/* Waits until no earlier operation can still write memory outside the device or, if `all`, until
 * all earlier operations have completed. Returns FERRY_CANCELLED if the queue has failed. */
ferry_status stream_wait_for_earlier(struct stream *stream, bool all);

/* Issues a command to the driver. Sets `*is_hazard` if the command may write memory outside the
 * device after this call returns. */
ferry_status stream_issue(struct stream *stream, struct command *command, bool *is_hazard);

/* The part of stream_issue() that handles a COMMAND_COPY. */
ferry_status stream_copy(struct stream *stream, const struct command *command, bool *is_hazard);

#endif
