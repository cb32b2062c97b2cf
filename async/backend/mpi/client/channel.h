/* The client's side of a channel, which carries one queue's commands to the server. A command is
 * *submitted* by the scheduler, *encoded* as one or more wire commands, and *completed* once the
 * server has reported that all of those have ended. Up to CHANNEL_DEPTH wire commands may be
 * unanswered. */
#ifndef ASYNC_BACKEND_MPI_CLIENT_CHANNEL_H
#define ASYNC_BACKEND_MPI_CLIENT_CHANNEL_H

#include "async/backend/mpi/client/encode.h"
#include "async/backend/mpi/transport.h"

#define CHANNEL_DEPTH 256

struct client_channel {
    ferry_queue *queue;
    bool is_busy; /* under the engine lock: the channel is in one of progress.c's lists */
    TAILQ_ENTRY(client_channel) link;

    /* Counts of commands. `submitted` is raised under the engine lock. All later fields are changed
     * only by progress_poll(). */
    _Atomic uint64_t submitted;
    uint64_t encoded, completed;
    struct command *commands[CHANNEL_DEPTH];

    /* Counts of wire commands: sent; reported as succeeded; reported as ended, with or without
     * success; and finished with on this side too. */
    uint64_t sent, succeeded, answered, retired;
    struct pending_command pending[CHANNEL_DEPTH];
    size_t server_bytes; /* the total of the pending commands */
    struct encoder encoder;

    /* The rendezvous transfer of the oldest wire command. */
    struct transport_op op;
    size_t transferred, fragment_bytes;
    bool transfer_done;

    struct failure *failure; /* as the server reported it */
    bool is_cancelled;
    uint64_t idle_at; /* if the queue is timed: when the channel last had nothing pending */
};

TAILQ_HEAD(client_channel_list, client_channel);

/* As in struct backend_ops. */
bool client_channel_submit(ferry_device *device, struct command *command);
void client_channel_withdraw(ferry_device *device, ferry_queue *queue);
void client_channel_forget(ferry_device *device, ferry_queue *queue);

/* ---- For progress_poll() ---- */

/* Handles a RESP_COMPLETIONS or RESP_DATA frame. Called without the engine lock. */
void client_channel_receive(const struct frame *frame);

/* Encodes new commands, or sends a cancellation after a failure, and advances any rendezvous.
 * Returns whether it made progress. Called without the engine lock. */
bool client_channel_advance(struct client_channel *channel);

/* Whether client_channel_complete() has anything to do. Called without the engine lock. */
bool client_channel_can_complete(const struct client_channel *channel);

/* Ends the commands that the server has finished. Returns whether the channel is now idle. Needs
 * the engine lock. */
bool client_channel_complete(struct client_channel *channel);

/* Ends all commands of a failed queue, without waiting for the server. Needs the engine lock. */
void client_channel_fail_all(struct client_channel *channel);

#endif
