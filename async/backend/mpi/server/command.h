/* A wire command on the server, from its arrival until its completion is reported. Call these
 * functions without the engine lock. */
#ifndef ASYNC_BACKEND_MPI_SERVER_COMMAND_H
#define ASYNC_BACKEND_MPI_SERVER_COMMAND_H

#include "async/backend/mpi/server/session.h"

struct server_command {
    enum opcode opcode;
    VECTOR(char) body; /* a copy of the wire command, plus room for a CMD_GET's data */
    ferry_signal done;
    bool is_refused; /* it could not be enqueued, or its rendezvous failed */
    TAILQ_ENTRY(server_command) link;
};

TAILQ_HEAD(server_command_list, server_command);

static inline const struct wire_command *server_command_wire(const struct server_command *received)
{
    return (const struct wire_command *)received->body.items;
}

/* Copies a frame into a command, reusing one of `spares` if it can. Returns NULL if out of
 * memory. */
struct server_command *server_command_create(struct server_command_list *spares,
                                             const struct frame *frame);
void server_command_free_all(struct server_command_list *commands);

/* Enqueues any command except a rendezvous. If it cannot be enqueued, the queue fails. */
void server_command_enqueue(struct server_command *received, struct session *session,
                            ferry_queue *queue);

/* Returns whether `status` is FERRY_OK. If not, fails the queue with this thread's error, unless
 * the queue has failed already. */
bool server_command_check(ferry_queue *queue, ferry_status status);

#endif
