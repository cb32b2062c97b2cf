/* A long run on the server, piece by piece. Nothing here needs the lock. */
#ifndef ASYNC_BACKEND_MPI_SERVER_RENDEZVOUS_H
#define ASYNC_BACKEND_MPI_SERVER_RENDEZVOUS_H

#include "async/backend/mpi/server/command.h"
#include "async/backend/mpi/transport.h"

struct rendezvous {
    ferry_queue *queue;
    int client_rank, tag;
    bool is_put;
    struct mem_ref ref;
    size_t bytes, transferred, fragment_bytes;
    struct transport_op op;

    /* For memory that MPI cannot touch: room for two pieces, so that the device copies one while
     * the other travels. */
    bool is_staged;
    struct buffer *staging;
    size_t downloaded;
    ferry_signal copied[2];

    ferry_signal awaited; /* what the last step found it had to wait for */
};

/* The queue is idle, and gets no other work until the last step. */
void rendezvous_begin(struct rendezvous *rendezvous, const struct server_command *received,
                      struct session *session, ferry_queue *queue, int tag);

/* Returns whether the run has ended. It has failed if the queue has. */
bool rendezvous_advance(struct rendezvous *rendezvous, bool *progressed);

#endif
