/* The server's side of a channel. It runs the wire commands on a real queue, and reports their
 * completion. Once that queue has failed, every later command fails too, until one arrives with
 * `clears_failure`. */
#ifndef ASYNC_BACKEND_MPI_SERVER_CHANNEL_H
#define ASYNC_BACKEND_MPI_SERVER_CHANNEL_H

#include "async/backend/mpi/server/rendezvous.h"

struct server_channel {
    struct session *session;
    uint32_t channel_id;
    ferry_queue *queue;

    struct server_command_list commands, spares;
    struct server_command *next; /* the oldest command that has not started, or NULL */
    struct rendezvous rendezvous;
    bool in_rendezvous; /* the oldest command is using `rendezvous` */

    uint32_t succeeded, failed; /* completions that have not been reported yet */
    bool has_failed;

    /* Used by the loop in server.c. */
    bool is_busy;
    struct waiter waiter;
    TAILQ_ENTRY(server_channel) link;
};

/* Returns NULL if out of memory. Called without the engine lock. */
struct server_channel *server_channel_create(struct session *session, uint32_t channel_id);

/* Adds a wire command to the channel. Returns false if out of memory. Called without the engine
 * lock. */
bool server_channel_receive(struct server_channel *channel, const struct frame *frame);

/* Waits until the channel's queue is idle, and frees both. May be slow. Called without the engine
 * lock. */
void server_channel_destroy(struct server_channel *channel);

/* Starts and ends the commands that it can, and returns whether it made progress. Called without
 * the engine lock. */
bool server_channel_advance(struct server_channel *channel);

/* Reports new completions to the client. Returns whether the channel is then idle. Needs the engine
 * lock. */
bool server_channel_report(struct server_channel *channel);

/* Returns the signal on the channel's queue that the channel waits for, or a zero signal. */
ferry_signal server_channel_awaited(const struct server_channel *channel);

#endif
