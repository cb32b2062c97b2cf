/* Loading the transport module, initialising MPI, and the collective exchange of roles. */
#include "async/backend/mpi/bootstrap.h"

#include "async/backend/mpi/framing.h"
#include "async/backend/mpi/protocol.h"
#include "async/os/install_dir.h"
#include "async/os/signal_guard.h"
#include "async/os/spin.h"
#include "pool/base/error.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define MIN_SLEEP (20 * MICROSECOND)

#define STRING(name) #name
#define NAME_OF(macro) STRING(macro)

/* A format that takes the program's name and the number of servers. */
#define COMMAND_LINE "mpirun -np 1 %s ... : -np %d ferry serve"

const struct transport *mpi;

static _Atomic enum role own_role;
static _Atomic pid_t loaded_by;

static const char *client_name(void)
{
    return own_role == ROLE_SERVER ? "PROGRAM" : program_invocation_short_name;
}

/* Whether an MPI launcher started this process, or the program has initialised MPI. Outside a job
 * MPI_Init() is slow and may end the process, so it must not even be tried. */
static bool was_launched(void)
{
    static const char *const variables[] = {
        "PMIX_RANK",   "PMI_RANK",           "PMI_ID", "OMPI_COMM_WORLD_RANK", "PALS_RANKID",
        "ALPS_APP_PE", "MV2_COMM_WORLD_RANK"};
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (getenv(variables[i]))
            return true;
    int (*initialised)(int *flag) = (int (*)(int *))dlsym(RTLD_DEFAULT, "MPI_Initialized");
    int flag = 0;
    return initialised && initialised(&flag) == 0 && flag;
}

ferry_status bootstrap_probe(int rank)
{
    if (loaded_by != 0 && loaded_by != getpid())
        return fail(FERRY_UNAVAILABLE, "a forked child cannot use its parent's MPI job");
    if (!was_launched())
        return fail(FERRY_UNAVAILABLE,
                    "this process is in no MPI job; start it with: " COMMAND_LINE, client_name(),
                    rank > 0 ? rank : 1);
    struct path module = install_dir_file("mpi.so");
    if (access(module.text, R_OK) != 0)
        return fail(FERRY_UNAVAILABLE,
                    "ferry was built without MPI, or its module is not installed (%s: %m)",
                    module.text);
    return FERRY_OK;
}

static ferry_status load(void)
{
    /* If the program links an MPI library, the module's calls go to that library. So it must be the
     * one that the module was built with, or the types would differ. */
    void *theirs = dlsym(RTLD_DEFAULT, "PMPI_Init");
    struct path path = install_dir_file("mpi.so");
    struct signal_guard guard; /* UCX, which MPICH links, sets signal handlers when it is loaded */
    signal_guard_begin(&guard);
    void *module = dlopen(path.text, RTLD_NOW | RTLD_GLOBAL); /* MPI's plugins need GLOBAL */
    signal_guard_end(&guard);
    const struct transport *found = module ? dlsym(module, NAME_OF(TRANSPORT)) : NULL;
    if (!found)
        return fail(FERRY_UNAVAILABLE, "cannot load MPI: %s", dlerror());
    if (theirs && theirs != dlsym(module, "PMPI_Init")) {
        dlclose(module);
        return fail(FERRY_UNAVAILABLE,
                    "the program uses another MPI library than %s does; build both with one",
                    path.text);
    }
    loaded_by = getpid();
    mpi = found;
    return FERRY_OK;
}

ferry_status bootstrap_check_transport(void)
{
    return mpi->failure() ? fail(FERRY_DEVICE_LOST, "MPI has failed: %s", mpi->failure())
                          : FERRY_OK;
}

static ferry_status start(struct mpi_job *job)
{
    enum transport_state state = mpi->get_state();
    if (state == TRANSPORT_FINALISED)
        return fail(FERRY_UNAVAILABLE, "MPI has been finalised, and cannot start again");
    if (state == TRANSPORT_UNSTARTED) {
        struct signal_guard guard;
        signal_guard_begin(&guard);
        mpi->initialise();
        signal_guard_end(&guard);
        job->owns_mpi = true;
    }
    mpi->describe(&job->world);
    ferry_status status = bootstrap_check_transport();
    if (status != FERRY_OK || job->world.has_thread_multiple ||
        (job->owns_mpi && job->world.has_thread_serialized))
        return status;
    return fail(FERRY_UNSUPPORTED, "MPI's thread level is too low; ferry needs %s",
                job->owns_mpi ? "an MPI library that was built for threads"
                              : "MPI_Init_thread() with MPI_THREAD_MULTIPLE");
}

ferry_status bootstrap_initialise(struct mpi_job *job, enum role role)
{
    enum role earlier = ROLE_NONE;
    if (!atomic_compare_exchange_strong(&own_role, &earlier, role))
        return fail(FERRY_BUSY, earlier == ROLE_SERVER
                                    ? "this rank is serving"
                                    : "this rank is a client; dismiss its servers first");
    *job = (struct mpi_job){0};
    ferry_status status = bootstrap_probe(1);
    if (status == FERRY_OK && !mpi)
        status = load();
    if (status == FERRY_OK)
        status = start(job);
    if (status != FERRY_OK)
        bootstrap_finalise(job);
    return status;
}

void bootstrap_finalise(struct mpi_job *job)
{
    if (job->owns_mpi)
        mpi->finalise();
    own_role = ROLE_NONE;
}

/* ---- Connecting the ranks ---- */

uint64_t bootstrap_sleep_time(uint64_t idle, uint64_t longest)
{
    return min_size(max_size(idle / 8, MIN_SLEEP), longest);
}

static void await(struct transport_op *op)
{
    for (uint64_t start = clock_now(); !mpi->test(op) && !mpi->failure();) {
        struct timespec interval = {.tv_nsec =
                                        (long)bootstrap_sleep_time(clock_now() - start, MAX_SLEEP)};
        nanosleep(&interval, NULL);
    }
}

/* Each rank sends its role and its protocol version in one number. */
enum { ROLES = ROLE_SERVER + 1 };

static ferry_status exchange_roles(int *roles, int size)
{
    int own = MPI_PROTOCOL * ROLES + (int)own_role;
    struct transport_op op = {0};
    mpi->connect(&op);
    await(&op);
    mpi->gather(&own, roles, &op);
    await(&op);
    ferry_status status = bootstrap_check_transport();
    for (int rank = 0; status == FERRY_OK && rank < size; roles[rank++] %= ROLES)
        if (roles[rank] / ROLES != MPI_PROTOCOL)
            status = fail(FERRY_UNAVAILABLE, "rank %d runs another version of ferry", rank);
    if (status != FERRY_OK)
        mpi->disconnect();
    return status;
}

ferry_status bootstrap_connect(struct mpi_job *job)
{
    int *roles = calloc((size_t)job->world.size, sizeof *roles);
    ferry_status status = roles ? framing_open(job->world.size) : fail_heap();
    if (status == FERRY_OK && (status = exchange_roles(roles, job->world.size)) != FERRY_OK)
        framing_close();
    if (status == FERRY_OK)
        job->roles = roles;
    else
        free(roles);
    return status;
}

void bootstrap_disconnect(struct mpi_job *job)
{
    framing_close();
    mpi->disconnect();
    free(job->roles);
    job->roles = NULL;
}

ferry_status bootstrap_check_server(const struct mpi_job *job, int rank)
{
    const struct world *world = &job->world;
    if (world->size == 1)
        return fail(FERRY_UNAVAILABLE,
                    "this job has one rank; with the launcher of %s, start it as: " COMMAND_LINE,
                    world->library, client_name(), rank > 0 ? rank : 1);
    if (rank >= world->size)
        return fail(FERRY_UNAVAILABLE, "this job has ranks 0 to %d; start it with: " COMMAND_LINE,
                    world->size - 1, client_name(), rank);
    if (rank == world->rank)
        return fail(FERRY_UNAVAILABLE,
                    "that is this process's own rank; leave out \"mpi:%d\", or start it "
                    "with: " COMMAND_LINE,
                    rank, client_name(), rank > 0 ? rank : 1);
    if (job->roles && job->roles[rank] != ROLE_SERVER)
        return fail(FERRY_UNAVAILABLE,
                    "rank %d is a client too; have it call ferry_serve(), or start the job "
                    "with: " COMMAND_LINE,
                    rank, client_name(), rank > 0 ? rank : 1);
    return FERRY_OK;
}

ferry_status bootstrap_fail_no_client(const struct mpi_job *job)
{
    return fail(
        FERRY_UNAVAILABLE,
        "no rank of this job is a client; with the launcher of %s, start it as: " COMMAND_LINE,
        job->world.library, client_name(), job->world.size);
}
