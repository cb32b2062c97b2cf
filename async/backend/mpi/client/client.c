/* Joins the MPI job as a client, and leaves it: on request, in MPI_Finalize() or at exit. */
#include "async/backend/mpi/client/client.h"

#include "async/backend/mpi/bootstrap.h"
#include "async/backend/mpi/client/progress.h"
#include "async/os/system.h"
#include "pool/base/error.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

static struct {
    pthread_mutex_t lock; /* protects this struct; taken before poll_lock and the engine lock */
    struct mpi_job job;
    pthread_t thread;        /* the progress thread */
    _Atomic pid_t joined_by; /* the process that started the thread, or 0 if it is not running */
    bool leaves_at_exit;
    bool connect_failed; /* the other ranks will not try again */
} client = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* How the progress thread reports whether it could initialise MPI. */
struct startup {
    struct failure *failure;
    struct event done;
};

/* The progress thread. It also initialises and finalises MPI: both must happen on one thread, and a
 * thread of the program's may have ended by then. */
static void *run_client(void *argument)
{
    struct startup *startup = argument;
    ferry_status status = bootstrap_initialise(&client.job, ROLE_CLIENT);
    engine_lock();
    startup->failure = status == FERRY_OK ? NULL : failure_new(status, ferry_error());
    event_set(&startup->done);
    if (status == FERRY_OK)
        progress_thread_run();
    engine_unlock();
    if (status == FERRY_OK)
        bootstrap_finalise(&client.job);
    return NULL;
}

static ferry_status start_thread(void)
{
    struct startup startup = {.done = EVENT_INITIALIZER};
    if ((errno = thread_start(&client.thread, "ferry-mpi", run_client, &startup)) != 0)
        return fail(FERRY_NO_MEMORY, "cannot start a thread: %m");
    engine_lock();
    event_wait(&startup.done, NEVER);
    ferry_status status = failure_report(startup.failure);
    failure_release(startup.failure);
    engine_unlock();
    if (status == FERRY_OK)
        client.joined_by = getpid();
    else
        pthread_join(client.thread, NULL);
    return status;
}

static ferry_status connect_ranks(void)
{
    if (client.job.roles)
        return FERRY_OK;
    if (client.connect_failed)
        return fail(FERRY_UNAVAILABLE, "the ranks of this job have failed to connect");
    ferry_status status = bootstrap_connect(&client.job);
    client.connect_failed = status != FERRY_OK && status != FERRY_NO_MEMORY;
    if (status == FERRY_OK)
        progress_enable();
    return status;
}

static ferry_status dismiss_each(void)
{
    ferry_status status = FERRY_OK;
    remote_devices_abandon();
    for (int rank = 0; rank < client.job.world.size; rank++) {
        struct rpc dismissal = {rank, .opcode = REQ_DISMISS};
        if (status == FERRY_OK && client.job.roles[rank] == ROLE_SERVER)
            status = rpc_call(&dismissal);
    }
    return status;
}

static ferry_status leave(void)
{
    ferry_status status = client.job.roles ? dismiss_each() : FERRY_OK;
    progress_disable();
    if (client.job.roles)
        bootstrap_disconnect(&client.job);
    /* Cleared first, because the thread may now finalise MPI, which calls leave_in_finalise(). */
    client.joined_by = 0;
    progress_thread_stop();
    pthread_join(client.thread, NULL);
    return status;
}

/* Leaves the job at exit or in MPI_Finalize(). If ferry initialised MPI, the servers wait in
 * bootstrap_connect() even if no device was opened, so this connects first. A program that runs MPI
 * itself may have no server at all. */
static void leave_implicitly(bool in_finalise)
{
    if (client.joined_by != getpid())
        return;
    pthread_mutex_lock(&client.lock);
    if (client.joined_by != 0 && (in_finalise || client.job.owns_mpi)) {
        if (client.job.owns_mpi)
            connect_ranks();
        client.job.owns_mpi &= !in_finalise;
        leave();
    }
    pthread_mutex_unlock(&client.lock);
}

static void leave_in_finalise(void)
{
    leave_implicitly(true);
}

static void leave_at_exit(void)
{
    leave_implicitly(false);
}

static ferry_status join(void)
{
    if (client.joined_by != 0)
        return FERRY_OK;
    ferry_status status = start_thread();
    if (status != FERRY_OK)
        return status;
    mpi->at_finalise(leave_in_finalise);
    if (!client.leaves_at_exit) /* registered after MPI's own handlers, so it runs before them */
        client.leaves_at_exit = atexit(leave_at_exit) == 0;
    return FERRY_OK;
}

ferry_status client_attach(struct remote_device *remote)
{
    pthread_mutex_lock(&client.lock);
    ferry_status status = join();
    if (status == FERRY_OK)
        status = bootstrap_check_server(&client.job, remote->rank);
    if (status == FERRY_OK && (status = connect_ranks()) == FERRY_OK)
        status = bootstrap_check_server(&client.job, remote->rank);
    if (status == FERRY_OK)
        remote_device_register(remote);
    pthread_mutex_unlock(&client.lock);
    return status;
}

ferry_status ferry_dismiss_servers(void)
{
    ferry_status status = check_not_forked();
    if (status != FERRY_OK || (status = bootstrap_probe(1)) != FERRY_OK)
        return status;
    pthread_mutex_lock(&client.lock);
    engine_lock();
    bool is_in_use = remote_devices_are_open();
    engine_unlock();
    if (is_in_use)
        status = fail(FERRY_BUSY, "a device of a server is open; close it first");
    else if ((status = join()) == FERRY_OK && (status = connect_ranks()) == FERRY_OK)
        status = leave();
    pthread_mutex_unlock(&client.lock);
    return status;
}
