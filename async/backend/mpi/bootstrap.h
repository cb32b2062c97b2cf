/* Joining and leaving an MPI job: loading MPI, initialising it, and connecting to the other ranks.
 * Nothing here needs the engine lock. */
#ifndef ASYNC_BACKEND_MPI_BOOTSTRAP_H
#define ASYNC_BACKEND_MPI_BOOTSTRAP_H

#include "async/backend/mpi/transport.h"
#include "pool/base/base.h"

enum role { ROLE_NONE, ROLE_CLIENT, ROLE_SERVER };

/* Set once bootstrap_initialise() has succeeded. */
extern const struct transport *mpi;

struct mpi_job {
    struct world world;
    bool owns_mpi; /* ferry initialised MPI, and so must finalise it */
    int *roles;    /* the `enum role` of each rank; NULL unless the ranks are connected */
};

/* Checks, without loading anything, that MPI can be used. If no launcher started this process,
 * returns FERRY_UNAVAILABLE with a message that shows the right command line. `rank` is the server
 * that is wanted. */
ferry_status bootstrap_probe(int rank);

/* Gives this process a role, and initialises MPI unless the program has done so. Returns FERRY_BUSY
 * if the process has a role already. */
ferry_status bootstrap_initialise(struct mpi_job *job, enum role role);

/* Collective: blocks until every rank has called it, and learns their roles. Frames (framing.h) can
 * be sent from then until bootstrap_disconnect(). */
ferry_status bootstrap_connect(struct mpi_job *job);
void bootstrap_disconnect(struct mpi_job *job);

/* Gives up the role, and finalises MPI if `owns_mpi` is set. Call it on the thread that called
 * bootstrap_initialise(). */
void bootstrap_finalise(struct mpi_job *job);

/* Checks that `rank` exists and is not this process and, once the ranks are connected, that it is a
 * server. */
ferry_status bootstrap_check_server(const struct mpi_job *job, int rank);

/* Returns the error for a server that finds no client in the job. */
ferry_status bootstrap_fail_no_client(const struct mpi_job *job);

/* Returns FERRY_DEVICE_LOST once any MPI call has failed. */
ferry_status bootstrap_check_transport(void);

/* The only way to wait for MPI is to poll it. Returns how long to sleep between polls when nothing
 * has happened for `idle` nanoseconds: an eighth of that time, up to `longest`. So sleeping makes a
 * wait at most an eighth longer. */
uint64_t bootstrap_sleep_time(uint64_t idle, uint64_t longest);

#define MAX_SLEEP (4 * MILLISECOND)

/* While fragments are in flight a rank polls without sleeping, unless nothing has happened for this
 * long. */
#define STALL_TIME (100 * MILLISECOND)

#endif
