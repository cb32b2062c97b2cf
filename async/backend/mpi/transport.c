/* The module: the one file that includes <mpi.h>. It keeps to MPI-3. */
#include "async/backend/mpi/transport.h"

#include <mpi.h>
#include <stdio.h>
#include <string.h>

_Static_assert(sizeof(MPI_Request) <= sizeof(uint64_t), "a transit holds a request");

static MPI_Comm private_world = MPI_COMM_NULL;
static char failed[MPI_MAX_ERROR_STRING];
static void (*before_finalise)(void);

static bool succeeded(int code)
{
    int length;
    if (code != MPI_SUCCESS && !*failed &&
        (MPI_Error_string(code, failed, &length) != MPI_SUCCESS || !*failed))
        snprintf(failed, sizeof failed, "error %d", code);
    return code == MPI_SUCCESS;
}

#define TRY(call) (!*failed && succeeded(call))

static const char *failure(void)
{
    return *failed ? failed : NULL;
}

/* ---- MPI's life ---- */

static enum stage stage(void)
{
    int started = 0, ended = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    return ended ? STAGE_FINALISED : started ? STAGE_RUNNING : STAGE_UNSTARTED;
}

static void initialise(void)
{
    int level;
    (void)TRY(MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level));
}

static void finalise(void)
{
    (void)TRY(MPI_Finalize());
}

static void describe(struct world *world)
{
    char library[MPI_MAX_LIBRARY_VERSION_STRING];
    int level = MPI_THREAD_SINGLE, length;
    if (TRY(MPI_Comm_rank(MPI_COMM_WORLD, &world->rank)) &&
        TRY(MPI_Comm_size(MPI_COMM_WORLD, &world->size)) && TRY(MPI_Query_thread(&level)) &&
        TRY(MPI_Get_library_version(library, &length)))
        snprintf(world->library, sizeof world->library, "%.*s", (int)strcspn(library, ",\n"),
                 library);
    world->takes_any_thread = level >= MPI_THREAD_MULTIPLE;
    world->takes_threads_in_turn = level >= MPI_THREAD_SERIALIZED;
}

static int on_delete(MPI_Comm self, int key, void *value, void *state)
{
    (void)self, (void)key, (void)value, (void)state;
    before_finalise();
    return MPI_SUCCESS;
}

/* MPI_Finalize() begins by deleting the attributes of MPI_COMM_SELF. */
static void at_finalise(void (*function)(void))
{
    int key;
    if (!before_finalise &&
        TRY(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, NULL)) &&
        TRY(MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL)))
        (void)TRY(MPI_Comm_free_keyval(&key));
    before_finalise = function;
}

/* ---- Messages ---- */

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): each is waited for by test(). */
static MPI_Request *request_of(struct transit *transit)
{
    MPI_Request *request = (MPI_Request *)(void *)&transit->request;
    if (!transit->is_busy)
        *request = MPI_REQUEST_NULL;
    transit->is_busy = true;
    return request;
}

static void connect(struct transit *transit)
{
    (void)TRY(MPI_Comm_idup(MPI_COMM_WORLD, &private_world, request_of(transit)));
}

static void gather(const int *own, int *all, struct transit *transit)
{
    if (TRY(MPI_Comm_set_errhandler(private_world, MPI_ERRORS_RETURN)))
        (void)TRY(
            MPI_Iallgather(own, 1, MPI_INT, all, 1, MPI_INT, private_world, request_of(transit)));
}

static void disconnect(void)
{
    (void)TRY(MPI_Comm_free(&private_world));
}

static void send(int rank, int tag, const void *from, size_t bytes, struct transit *transit)
{
    (void)TRY(MPI_Isend(from, (int)bytes, MPI_BYTE, rank, tag, private_world, request_of(transit)));
}

static void receive(int rank, int tag, void *to, size_t bytes, struct transit *transit)
{
    (void)TRY(MPI_Irecv(to, (int)bytes, MPI_BYTE, rank == ANY_RANK ? MPI_ANY_SOURCE : rank, tag,
                        private_world, request_of(transit)));
}

static bool test(struct transit *transit)
{
    int ended = 0, bytes = 0;
    MPI_Status status = {0};
    if (!transit->is_busy)
        return !*failed;
    if (!TRY(MPI_Test(request_of(transit), &ended, &status)) || !ended)
        return false;
    MPI_Get_count(&status, MPI_BYTE, &bytes);
    *transit = (struct transit){.rank = status.MPI_SOURCE, .bytes = (size_t)bytes};
    return true;
}

/* After a failure the peer may be gone, and a wait for it would not end. */
static void cancel(struct transit *transit)
{
    if (transit->is_busy && *request_of(transit) != MPI_REQUEST_NULL &&
        succeeded(MPI_Cancel(request_of(transit))))
        succeeded(*failed ? MPI_Request_free(request_of(transit))
                          : MPI_Wait(request_of(transit), MPI_STATUS_IGNORE));
    transit->is_busy = false;
}
/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

__attribute__((visibility("default"))) const struct transport TRANSPORT = {
    .failure = failure,
    .stage = stage,
    .initialise = initialise,
    .finalise = finalise,
    .describe = describe,
    .at_finalise = at_finalise,
    .connect = connect,
    .gather = gather,
    .disconnect = disconnect,
    .send = send,
    .receive = receive,
    .test = test,
    .cancel = cancel,
};
