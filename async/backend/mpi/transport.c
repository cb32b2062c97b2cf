/* The transport module, and the only file of the library that includes <mpi.h>. It uses nothing
 * newer than MPI-3. */
#include "async/backend/mpi/transport.h"

#include <mpi.h>
#include <stdio.h>
#include <string.h>

_Static_assert(sizeof(MPI_Request) <= sizeof(uint64_t), "a transport_op must hold an MPI_Request");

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

/* ---- Initialising and finalising ---- */

static enum transport_state get_state(void)
{
    int started = 0, ended = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    return ended ? TRANSPORT_FINALISED : started ? TRANSPORT_RUNNING : TRANSPORT_UNSTARTED;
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
    world->has_thread_multiple = level >= MPI_THREAD_MULTIPLE;
    world->has_thread_serialized = level >= MPI_THREAD_SERIALIZED;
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
static MPI_Request *request_of(struct transport_op *op)
{
    MPI_Request *request = (MPI_Request *)(void *)&op->request;
    if (!op->is_busy)
        *request = MPI_REQUEST_NULL;
    op->is_busy = true;
    return request;
}

static void connect(struct transport_op *op)
{
    (void)TRY(MPI_Comm_idup(MPI_COMM_WORLD, &private_world, request_of(op)));
}

static void gather(const int *own, int *all, struct transport_op *op)
{
    if (TRY(MPI_Comm_set_errhandler(private_world, MPI_ERRORS_RETURN)))
        (void)TRY(MPI_Iallgather(own, 1, MPI_INT, all, 1, MPI_INT, private_world, request_of(op)));
}

static void disconnect(void)
{
    (void)TRY(MPI_Comm_free(&private_world));
}

static void send(int rank, int tag, const void *from, size_t bytes, struct transport_op *op)
{
    (void)TRY(MPI_Isend(from, (int)bytes, MPI_BYTE, rank, tag, private_world, request_of(op)));
}

static void receive(int rank, int tag, void *to, size_t bytes, struct transport_op *op)
{
    (void)TRY(MPI_Irecv(to, (int)bytes, MPI_BYTE, rank == ANY_RANK ? MPI_ANY_SOURCE : rank, tag,
                        private_world, request_of(op)));
}

static bool test(struct transport_op *op)
{
    int ended = 0, bytes = 0;
    MPI_Status status = {0};
    if (!op->is_busy)
        return !*failed;
    if (!TRY(MPI_Test(request_of(op), &ended, &status)) || !ended)
        return false;
    MPI_Get_count(&status, MPI_BYTE, &bytes);
    *op = (struct transport_op){.rank = status.MPI_SOURCE, .bytes = (size_t)bytes};
    return true;
}

/* After a failure the peer may be gone, and a wait for it would not end. */
static void cancel(struct transport_op *op)
{
    if (op->is_busy && *request_of(op) != MPI_REQUEST_NULL && succeeded(MPI_Cancel(request_of(op))))
        succeeded(*failed ? MPI_Request_free(request_of(op))
                          : MPI_Wait(request_of(op), MPI_STATUS_IGNORE));
    op->is_busy = false;
}
/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

__attribute__((visibility("default"))) const struct transport TRANSPORT = {
    .failure = failure,
    .get_state = get_state,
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
