/* This process's place in an MPI job: loading MPI, and meeting the other ranks. Nothing here needs
 * the engine's lock. */
#ifndef ASYNC_BACKEND_MPI_BOOTSTRAP_H
#define ASYNC_BACKEND_MPI_BOOTSTRAP_H

#include "async/backend/mpi/transport.h"
#include "pool/base/base.h"

enum role { ROLE_NONE, ROLE_CLIENT, ROLE_SERVER };

/* Set once job_enter() has succeeded. */
extern const struct transport *mpi;

struct mpi_job {
    struct world world;
    bool owns_mpi; /* ferry initialised it */
    int *roles;    /* of each rank; NULL unless they have met */
};

/* FERRY_UNAVAILABLE, which shows the right command line, if no launcher started this process. It
 * loads nothing. `rank` is the server that is wanted. */
ferry_status bootstrap_probe(int rank);

/* Takes a role, and initialises MPI unless the program has. FERRY_BUSY if it has one already. */
ferry_status bootstrap_initialise(struct mpi_job *job, enum role role);

/* Collective: sleeps until every rank has come. The wire is open from then until the parting. */
ferry_status bootstrap_connect(struct mpi_job *job);
void bootstrap_disconnect(struct mpi_job *job);

/* On the thread that entered. */
void bootstrap_finalise(struct mpi_job *job);

/* Whether there is such a rank and, once they have met, whether it serves. */
ferry_status bootstrap_check_server(const struct mpi_job *job, int rank);

/* For a server that has met only servers. */
ferry_status bootstrap_fail_no_client(const struct mpi_job *job);

/* FERRY_DEVICE_LOST once a call of MPI has failed. */
ferry_status bootstrap_check_transport(void);

/* MPI cannot be waited for but by polling. This is how long to sleep between polls when nothing has
 * happened for `idle` nanoseconds, so that sleep adds an eighth to a wait at most. */
uint64_t bootstrap_sleep_time(uint64_t idle, uint64_t longest);

#define MAX_SLEEP (4 * MILLISECOND)

/* While pieces move a rank polls without sleeping, unless none has ended for this long. */
#define STALL_TIME (100 * MILLISECOND)

#endif
