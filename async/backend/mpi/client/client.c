/* Joining the job and leaving it, on request, in MPI_Finalize() or at exit. */
#include "async/backend/mpi/client/client.h"

#include "async/backend/mpi/bootstrap.h"
#include "async/backend/mpi/client/progress.h"
#include "async/os/system.h"
#include "pool/base/error.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

static struct {
    pthread_mutex_t lock; /* for all of this, and taken before the engine's */
    struct mpi_job job;
    pthread_t thread;
    _Atomic pid_t joined_by; /* 0 unless the thread runs */
    bool leaves_at_exit;
    bool has_failed_to_meet; /* the others will not come again */
} client = {.lock = PTHREAD_MUTEX_INITIALIZER};

struct entrance {
    struct failure *refusal;
    struct event made;
};

/* MPI must end on the thread that started it, and a thread of the program's may be gone by then. */
static void *run_client(void *argument)
{
    struct entrance *entrance = argument;
    ferry_status status = job_enter(&client.job, ROLE_CLIENT);
    engine_lock();
    entrance->refusal = status == FERRY_OK ? NULL : failure_new(status, ferry_error());
    event_set(&entrance->made);
    if (status == FERRY_OK)
        post_run();
    engine_unlock();
    if (status == FERRY_OK)
        job_leave(&client.job);
    return NULL;
}

static ferry_status enter(void)
{
    struct entrance entrance = {.made = EVENT_INITIALIZER};
    if ((errno = thread_start(&client.thread, "ferry-mpi", run_client, &entrance)) != 0)
        return fail(FERRY_NO_MEMORY, "cannot start a thread: %m");
    engine_lock();
    event_wait(&entrance.made, NEVER);
    ferry_status status = failure_report(entrance.refusal);
    failure_release(entrance.refusal);
    engine_unlock();
    if (status == FERRY_OK)
        client.joined_by = getpid();
    else
        pthread_join(client.thread, NULL);
    return status;
}

static ferry_status meet(void)
{
    if (client.job.roles)
        return FERRY_OK;
    if (client.has_failed_to_meet)
        return fail(FERRY_UNAVAILABLE, "the ranks of this job have failed to meet");
    ferry_status status = job_meet(&client.job);
    client.has_failed_to_meet = status != FERRY_OK && status != FERRY_NO_MEMORY;
    if (status == FERRY_OK)
        post_open();
    return status;
}

static ferry_status dismiss_each(void)
{
    ferry_status status = FERRY_OK;
    far_devices_abandon();
    for (int rank = 0; rank < client.job.world.size; rank++) {
        struct call dismissal = {rank, .verb = ASK_DISMISS};
        if (status == FERRY_OK && client.job.roles[rank] == ROLE_SERVER)
            status = call_ask(&dismissal);
    }
    return status;
}

static ferry_status leave(void)
{
    ferry_status status = client.job.roles ? dismiss_each() : FERRY_OK;
    post_close();
    if (client.job.roles)
        job_part(&client.job);
    client.joined_by = 0; /* first, as the thread may now finalise MPI, which calls back */
    post_stop();
    pthread_join(client.thread, NULL);
    return status;
}

/* Servers that ferry's own MPI_Init() has joined wait for a meeting, even if no device was opened.
 * A program that runs MPI itself may have no server at all. */
static void leave_unasked(bool in_finalise)
{
    if (client.joined_by != getpid())
        return;
    pthread_mutex_lock(&client.lock);
    if (client.joined_by != 0 && (in_finalise || client.job.owns_mpi)) {
        if (client.job.owns_mpi)
            meet();
        client.job.owns_mpi &= !in_finalise;
        leave();
    }
    pthread_mutex_unlock(&client.lock);
}

static void leave_in_finalise(void)
{
    leave_unasked(true);
}

static void leave_at_exit(void)
{
    leave_unasked(false);
}

static ferry_status join(void)
{
    if (client.joined_by != 0)
        return FERRY_OK;
    ferry_status status = enter();
    if (status != FERRY_OK)
        return status;
    mpi->at_finalise(leave_in_finalise);
    if (!client.leaves_at_exit) /* registered after MPI's own handlers, so it runs before them */
        client.leaves_at_exit = atexit(leave_at_exit) == 0;
    return FERRY_OK;
}

ferry_status client_attach(struct far_device *far)
{
    pthread_mutex_lock(&client.lock);
    ferry_status status = join();
    if (status == FERRY_OK)
        status = job_check_server(&client.job, far->rank);
    if (status == FERRY_OK && (status = meet()) == FERRY_OK)
        status = job_check_server(&client.job, far->rank);
    if (status == FERRY_OK)
        far_register(far);
    pthread_mutex_unlock(&client.lock);
    return status;
}

ferry_status ferry_dismiss_servers(void)
{
    ferry_status status = check_not_forked();
    if (status != FERRY_OK || (status = job_probe(1)) != FERRY_OK)
        return status;
    pthread_mutex_lock(&client.lock);
    engine_lock();
    bool is_in_use = far_devices_are_open();
    engine_unlock();
    if (is_in_use)
        status = fail(FERRY_BUSY, "a device of a server is open; close it first");
    else if ((status = join()) == FERRY_OK && (status = meet()) == FERRY_OK)
        status = leave();
    pthread_mutex_unlock(&client.lock);
    return status;
}
