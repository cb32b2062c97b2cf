/* The state of a serving rank. One thread, the *serving thread*, polls MPI and advances the
 * channels. Requests are slow, so the thread pool performs them. */
#ifndef ASYNC_BACKEND_MPI_SERVER_SERVER_H
#define ASYNC_BACKEND_MPI_SERVER_SERVER_H

#include "async/backend/mpi/server/channel.h"

/* What the server keeps for one client rank. */
struct client {
    VECTOR(struct server_channel *) channels; /* by channel id; some are NULL */
    size_t busy_channels, rpcs;
};

/* Only the serving thread uses these fields, except `doorbell`, which other threads set to wake
 * it. */
struct server {
    struct client *clients; /* by rank */
    int active_clients;     /* clients that have not dismissed the server */
    struct session_list sessions;
    TAILQ_HEAD(, server_channel) busy_channels;
    TAILQ_HEAD(, server_rpc) rpcs;
    struct event doorbell;
};

/* Begins a request. Returns false if out of memory. Called without the engine lock. */
bool server_rpc_receive(struct server *server, int client_rank, const struct frame *request);

/* Records the results of the requests that the thread pool has finished, and starts each dismissal
 * whose client has nothing else in progress. Returns whether it made progress. Needs the engine
 * lock. */
bool server_rpc_advance(struct server *server);

/* Replies to the recorded requests; report the devices' health first. Returns whether it made
 * progress. Needs the engine lock. */
bool server_rpc_reply(struct server *server);

/* After MPI has failed: closes everything that the clients have open. Called without the engine
 * lock. */
void server_rpc_abandon_all(struct server *server, int ranks);

#endif
