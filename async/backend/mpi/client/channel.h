/* A queue's way to its twin on the server: work is submitted, packed into orders, and landed once
 * the server has told of their end. Orders run ahead of the answers, up to a bound. */
#ifndef ASYNC_BACKEND_MPI_CLIENT_CHANNEL_H
#define ASYNC_BACKEND_MPI_CLIENT_CHANNEL_H

#include "async/backend/mpi/client/encode.h"
#include "async/backend/mpi/transport.h"

#define CHANNEL_DEPTH 256

struct client_channel {
    ferry_queue *queue;
    bool is_busy; /* under the lock: it is in one of the post's lists */
    TAILQ_ENTRY(client_channel) link;

    /* Counts of work. The first is raised under the lock, and all the rest is the pump's. */
    _Atomic uint64_t submitted;
    uint64_t encoded, completed;
    struct command *commands[CHANNEL_DEPTH];

    /* Counts of orders: sent, told of as succeeded and as ended, and done with on this side too. */
    uint64_t sent, succeeded, answered, retired;
    struct pending_command pending[CHANNEL_DEPTH];
    size_t server_bytes;
    struct encoder encoder;

    /* The pieces of the oldest order. */
    struct transport_op op;
    size_t transferred, fragment_bytes;
    bool transfer_done;

    struct failure *failure; /* as the server told it */
    bool is_cancelled;
    uint64_t idle_at; /* when it last had nothing to wait for, if the queue is timed */
};

TAILQ_HEAD(client_channel_list, client_channel);

/* As in struct backend_ops. */
bool client_channel_submit(ferry_device *device, struct command *command);
void client_channel_withdraw(ferry_device *device, ferry_queue *queue);
void client_channel_forget(ferry_device *device, ferry_queue *queue);

/* ---- For the pump ---- */

/* Without the lock: a TELL_PROGRESS or TELL_BYTES; a turn, which returns whether anything happened;
 * and whether work can be ended. */
void client_channel_receive(const struct frame *frame);
bool client_channel_advance(struct client_channel *channel);
bool client_channel_can_complete(const struct client_channel *channel);

/* Ends that work. Returns whether none is left. */
bool client_channel_complete(struct client_channel *channel);

/* Ends all of a failed queue's work without a word from the server. */
void client_channel_fail_all(struct client_channel *channel);

#endif
