/* The server's end of a lane: it runs the orders on a real queue, and tells of their end. Its first
 * failure is that queue's, and fails every later order until a fresh one. */
#ifndef ASYNC_BACKEND_MPI_SERVER_CHANNEL_H
#define ASYNC_BACKEND_MPI_SERVER_CHANNEL_H

#include "async/backend/mpi/server/rendezvous.h"

struct twin {
    struct lent *lent;
    uint32_t lane;
    ferry_queue *queue;

    struct errand_list errands, spares;
    struct errand *next; /* the first that has not started */
    struct pieces pieces;
    bool in_pieces; /* the oldest errand has begun to use them */

    uint32_t succeeded, failed; /* of which the client has not been told */
    bool has_failed;

    /* The serving loop's. */
    bool is_busy;
    struct waiter waiter;
    TAILQ_ENTRY(twin) link;
};

/* All without the lock. The first two give NULL or false if the heap is short. The destruction is
 * of an idle twin, and may be slow. */
struct twin *twin_create(struct lent *lent, uint32_t lane);
bool twin_take(struct twin *twin, const struct frame *order);
void twin_destroy(struct twin *twin);

/* Without the lock. Starts and ends what it can, and returns whether anything happened. */
bool twin_advance(struct twin *twin);

/* Tells the client of what has ended. Returns whether the twin is idle then. */
bool twin_tell(struct twin *twin);

/* The work of its queue that it waits for, or zero. */
ferry_signal twin_awaited(const struct twin *twin);

#endif
