/* The server's end of a lane: it runs the orders on a real queue, and tells of their end. Its first
 * failure is that queue's, and fails every later order until a fresh one. */
#ifndef ASYNC_BACKEND_MPI_SERVER_CHANNEL_H
#define ASYNC_BACKEND_MPI_SERVER_CHANNEL_H

#include "async/backend/mpi/server/rendezvous.h"

struct server_channel {
    struct session *session;
    uint32_t channel_id;
    ferry_queue *queue;

    struct server_command_list commands, spares;
    struct server_command *next; /* the first that has not started */
    struct rendezvous rendezvous;
    bool in_rendezvous; /* the oldest errand has begun to use them */

    uint32_t succeeded, failed; /* of which the client has not been told */
    bool has_failed;

    /* The serving loop's. */
    bool is_busy;
    struct waiter waiter;
    TAILQ_ENTRY(server_channel) link;
};

/* All without the lock. The first two give NULL or false if the heap is short. The destruction is
 * of an idle twin, and may be slow. */
struct server_channel *server_channel_create(struct session *session, uint32_t channel_id);
bool server_channel_receive(struct server_channel *channel, const struct frame *frame);
void server_channel_destroy(struct server_channel *channel);

/* Without the lock. Starts and ends what it can, and returns whether anything happened. */
bool server_channel_advance(struct server_channel *channel);

/* Tells the client of what has ended. Returns whether the twin is idle then. */
bool server_channel_report(struct server_channel *channel);

/* The work of its queue that it waits for, or zero. */
ferry_signal server_channel_awaited(const struct server_channel *channel);

#endif
