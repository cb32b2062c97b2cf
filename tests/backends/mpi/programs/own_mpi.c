/* own_mpi multiple|funneled
 * An MPI program of three ranks that asks for that thread level, and uses ferry on the side. */
#include "work.h"

#include <mpi.h>
#include <stdio.h>
#include <string.h>

enum { RANKS = 3, TAGS = 8 };

static int rank;

/* Each rank sends to the next, with the tags that a library would be likely to choose. */
static void pass_messages_round(int first_tag)
{
    for (int tag = first_tag; tag < first_tag + TAGS; tag++) {
        int sent = rank * 100 + tag, got, previous = (rank + RANKS - 1) % RANKS;
        MPI_Status status;
        MPI_Sendrecv(&sent, 1, MPI_INT, (rank + 1) % RANKS, tag, &got, 1, MPI_INT, MPI_ANY_SOURCE,
                     MPI_ANY_TAG, MPI_COMM_WORLD, &status);
        INSIST(status.MPI_SOURCE == previous && status.MPI_TAG == tag);
        INSIST(got == previous * 100 + tag);
    }
}

/* Rank 1 serves rank 0. Rank 2 is a client that opens no device. */
static void connect_with_an_idle_rank(void)
{
    if (rank == 1) {
        MUST(ferry_serve());
        return;
    }
    if (rank == 0) {
        ferry_device *device = open_named("mpi:1"), *none;
        INSIST(ferry_open("mpi:2", NULL, &none) == FERRY_UNAVAILABLE);
        INSIST(strstr(ferry_error(), "mpi:2") && strstr(ferry_error(), "serve"));
        check_adds(device, 1);
        MUST(ferry_close(device));
    }
    MUST(ferry_dismiss_servers());
}

/* Rank 0 serves the others, which talk to each other while their devices are open. */
static void connect_in_other_roles(void)
{
    if (rank == 0) {
        MUST(ferry_serve());
        return;
    }
    ferry_device *device = open_named("mpi:0/host");
    for (int round = 0; round < 4; round++) {
        int sent = rank * 10 + round, got;
        MPI_Sendrecv(&sent, 1, MPI_INT, 3 - rank, 0, &got, 1, MPI_INT, 3 - rank, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        INSIST(got == (3 - rank) * 10 + round);
        check_adds(device, (uint32_t)got);
    }
    MUST(ferry_close(device));
    MUST(ferry_dismiss_servers());
}

/* A receive that would match any message of ferry's stays posted while the ranks are connected. */
static void connect_with_a_wildcard_receive(void)
{
    int got, matched;
    MPI_Request wildcard;
    MPI_Irecv(&got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &wildcard);
    connect_with_an_idle_rank();
    MPI_Request_get_status(wildcard, &matched, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Send(&rank, 1, MPI_INT, (rank + 1) % RANKS, 0, MPI_COMM_WORLD);
    MPI_Wait(&wildcard, MPI_STATUS_IGNORE);
    INSIST(!matched && got == (rank + RANKS - 1) % RANKS);
}

/* Rank 2 serves. Rank 0 has closed its device and rank 1 has not, and neither dismisses. */
static void leave_it_to_finalize(void)
{
    if (rank == 2) {
        MUST(ferry_serve());
        MPI_Finalize();
        return;
    }
    ferry_device *device = open_named("mpi:2");
    check_adds(device, 3);
    if (rank == 0) {
        MUST(ferry_close(device));
        MPI_Finalize();
    } else {
        ferry_signal done = start_endless_kernel(device);
        MPI_Finalize();
        INSIST(ferry_wait(done, FERRY_FOREVER) == FERRY_DEVICE_LOST);
        INSIST(ferry_device_restart(device) != FERRY_OK);
        MUST(ferry_close(device));
    }
    INSIST(ferry_open("mpi:2", NULL, &device) == FERRY_UNAVAILABLE);
}

static void use_ferry(void)
{
    connect_with_a_wildcard_receive();
    pass_messages_round(0);
    MPI_Barrier(MPI_COMM_WORLD);
    connect_in_other_roles();
    MPI_Barrier(MPI_COMM_WORLD);
    pass_messages_round(TAGS);

    MPI_Errhandler handler;
    MPI_Comm_get_errhandler(MPI_COMM_WORLD, &handler);
    INSIST(handler == MPI_ERRORS_ARE_FATAL);
    MPI_Errhandler_free(&handler);
    leave_it_to_finalize();
}

static void be_refused(void)
{
    ferry_device *none;
    INSIST((rank == 0 ? ferry_open("mpi:1", NULL, &none) : ferry_serve()) == FERRY_UNSUPPORTED);
    INSIST(strstr(ferry_error(), "MPI_THREAD_MULTIPLE"));
    pass_messages_round(0);
    MPI_Finalize();
}

int main(int argc, char **argv)
{
    INSIST(argc == 2);
    int wanted = strcmp(argv[1], "multiple") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED;
    int level, size;
    MPI_Init_thread(&argc, &argv, wanted, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    INSIST(level == wanted && size == RANKS);
    if (level == MPI_THREAD_MULTIPLE)
        use_ferry();
    else
        be_refused();
    printf("rank %d is done\n", rank);
    return EXIT_SUCCESS;
}
