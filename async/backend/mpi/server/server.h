/* What a serving rank keeps. One thread polls MPI and moves the twins on. Requests are slow, so the
 * crew does those. */
#ifndef ASYNC_BACKEND_MPI_SERVER_SERVER_H
#define ASYNC_BACKEND_MPI_SERVER_SERVER_H

#include "async/backend/mpi/server/channel.h"

struct client {
    VECTOR(struct server_channel *) channels; /* by lane; some are NULL */
    size_t busy_channels, rpcs;
};

/* All but the last is the serving thread's alone. */
struct server {
    struct client *clients; /* by rank */
    int active_clients;     /* that have not dismissed it */
    struct session_list sessions;
    TAILQ_HEAD(, server_channel) busy_channels;
    TAILQ_HEAD(, server_rpc) rpcs;
    struct event doorbell;
};

/* Without the lock. Begins a request. False if the heap is short. */
bool server_rpc_receive(struct server *server, int client_rank, const struct frame *request);

/* Both return whether anything happened. The first starts the dismissals whose time has come, and
 * takes in the results of the crew. The second replies, once the devices' health has been told. */
bool server_rpc_advance(struct server *server);
bool server_rpc_reply(struct server *server);

/* Without the lock, after MPI has failed: closes all that the clients have open. */
void server_rpc_abandon_all(struct server *server, int ranks);

#endif
