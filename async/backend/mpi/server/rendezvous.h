/* The server's side of a rendezvous: a long segment that is transferred fragment by fragment. Call
 * these functions without the engine lock. */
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

    /* For device memory that MPI cannot access. `staging` has room for two fragments, so that the
     * device copies one while MPI transfers the other. */
    bool is_staged;
    struct buffer *staging;
    size_t downloaded;      /* for a get: bytes whose copy to `staging` has been enqueued */
    ferry_signal copied[2]; /* the latest copy of each half of `staging` */

    ferry_signal awaited; /* the copy that rendezvous_advance() waits for, or zero */
};

/* The queue must be idle, and must get no other work until the rendezvous has ended. */
void rendezvous_begin(struct rendezvous *rendezvous, const struct server_command *received,
                      struct session *session, ferry_queue *queue, int tag);

/* Returns whether the rendezvous has ended, and sets `*progressed` if it made progress. The
 * rendezvous has failed if the queue has. */
bool rendezvous_advance(struct rendezvous *rendezvous, bool *progressed);

#endif
