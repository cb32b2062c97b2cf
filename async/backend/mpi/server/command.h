/* An order on the server, from its arrival until the client is told of its end. Nothing here needs
 * the lock. */
#ifndef ASYNC_BACKEND_MPI_SERVER_COMMAND_H
#define ASYNC_BACKEND_MPI_SERVER_COMMAND_H

#include "async/backend/mpi/server/session.h"

struct server_command {
    enum opcode opcode;
    VECTOR(char) body; /* a copy of the order, with room for the bytes that an ORDER_GET brings */
    ferry_signal done;
    bool is_refused;
    TAILQ_ENTRY(server_command) link;
};

TAILQ_HEAD(server_command_list, server_command);

static inline const struct wire_command *server_command_wire(const struct server_command *received)
{
    return (const struct wire_command *)received->body.items;
}

/* Reuses one of the spares if it can. NULL if the heap is short. */
struct server_command *server_command_create(struct server_command_list *spares,
                                             const struct frame *frame);
void server_command_free_all(struct server_command_list *commands);

/* Any order but one in pieces. A refusal fails the queue. */
void server_command_enqueue(struct server_command *received, struct session *session,
                            ferry_queue *queue);

/* Fails the queue with this thread's error, unless `status` is FERRY_OK or it has failed before. */
bool server_command_check(ferry_queue *queue, ferry_status status);

#endif
