/* What a serving rank keeps. One thread polls MPI and moves the twins on. Requests are slow, so the
 * crew does those. */
#ifndef ASYNC_BACKEND_MPI_SERVER_SERVER_H
#define ASYNC_BACKEND_MPI_SERVER_SERVER_H

#include "async/backend/mpi/server/channel.h"

struct guest {
    VECTOR(struct twin *) twins; /* by lane; some are NULL */
    size_t busy_twins, tasks;
};

/* All but the last is the serving thread's alone. */
struct server {
    struct guest *guests; /* by rank */
    int clients;          /* that have not dismissed it */
    struct lent_list lents;
    TAILQ_HEAD(, twin) busy_twins;
    TAILQ_HEAD(, task) tasks;
    struct event doorbell;
};

/* Without the lock. Begins a request. False if the heap is short. */
bool task_take(struct server *server, int client, const struct frame *request);

/* Both return whether anything happened. The first starts the dismissals whose time has come, and
 * takes in the results of the crew. The second replies, once the devices' health has been told. */
bool tasks_advance(struct server *server);
bool tasks_reply(struct server *server);

/* Without the lock, after MPI has failed: closes all that the clients have open. */
void tasks_give_up(struct server *server, int ranks);

#endif
