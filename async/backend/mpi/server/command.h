/* An order on the server, from its arrival until the client is told of its end. Nothing here needs
 * the lock. */
#ifndef ASYNC_BACKEND_MPI_SERVER_COMMAND_H
#define ASYNC_BACKEND_MPI_SERVER_COMMAND_H

#include "async/backend/mpi/server/session.h"

struct errand {
    enum verb verb;
    VECTOR(char) body; /* a copy of the order, with room for the bytes that an ORDER_GET brings */
    ferry_signal done;
    bool is_refused;
    TAILQ_ENTRY(errand) link;
};

TAILQ_HEAD(errand_list, errand);

static inline const struct order *errand_order(const struct errand *errand)
{
    return (const struct order *)errand->body.items;
}

/* Reuses one of the spares if it can. NULL if the heap is short. */
struct errand *errand_create(struct errand_list *spares, const struct frame *frame);
void errands_free(struct errand_list *errands);

/* Any order but one in pieces. A refusal fails the queue. */
void errand_enqueue(struct errand *errand, struct lent *lent, ferry_queue *queue);

/* Fails the queue with this thread's error, unless `status` is FERRY_OK or it has failed before. */
bool errand_check(ferry_queue *queue, ferry_status status);

#endif
