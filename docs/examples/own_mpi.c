/* A program with its own MPI. For a while the other ranks lend their devices to rank 0, and then
 * all go on together.
 *
 *     mpirun --bind-to none -np 3 own_mpi
 */
#include <err.h>
#include <ferry.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 100000, MOST_DEVICES = 16 };

static const char source[] = "#include <ferry/kernel.h>\n"
                             "FERRY_KERNEL void square(FERRY_GLOBAL uint64_t *x, uint64_t n)\n"
                             "{ FERRY_FOR(i, n) x[i] *= x[i]; }\n";

static uint64_t x[COUNT];

static void check(ferry_status status)
{
    if (status != FERRY_OK)
        errx(EXIT_FAILURE, "%s", ferry_error());
}

static ferry_device *start_squaring(const char *name, uint64_t *slice, size_t items)
{
    ferry_device *device;
    ferry_queue *queue;
    ferry_kernel *square;
    check(ferry_open(name, NULL, &device));
    check(ferry_queue_create(device, NULL, &queue));
    check(ferry_kernel_build(device, source, NULL, &square));
    check(ferry_launch(queue, square, items,
                       FERRY_ARGS(ferry_inout(slice, items * sizeof *slice), ferry_u64(items)),
                       NULL));
    return device;
}

/* The first slice is for a device of this rank's own. */
static void square_on_ranks(size_t ranks)
{
    ferry_device *devices[MOST_DEVICES];
    for (size_t rank = 0; rank < ranks; rank++) {
        char name[32];
        snprintf(name, sizeof name, "mpi:%zu", rank);
        size_t first = COUNT * rank / ranks, end = COUNT * (rank + 1) / ranks;
        devices[rank] = start_squaring(rank == 0 ? "process" : name, &x[first], end - first);
    }
    /* Closing waits for the work, and tells how it went. */
    for (size_t rank = 0; rank < ranks; rank++)
        check(ferry_close(devices[rank]));
}

int main(int argc, char **argv)
{
    int level, rank, ranks;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    if (rank == 0) {
        for (size_t i = 0; i < COUNT; i++)
            x[i] = i;
        square_on_ranks(ranks < MOST_DEVICES ? (size_t)ranks : MOST_DEVICES);

        /* The other ranks cannot join the broadcast until they stop serving. */
        if (ranks > 1)
            check(ferry_dismiss_servers());
    } else {
        check(ferry_serve());
    }

    MPI_Bcast(x, COUNT, MPI_UINT64_T, 0, MPI_COMM_WORLD);
    uint64_t sum = 0;
    for (size_t i = 0; i < COUNT; i++) {
        if (x[i] != i * i)
            errx(EXIT_FAILURE, "wrong value at %zu on rank %d", i, rank);
        sum += x[i];
    }
    if (rank == ranks - 1)
        printf("the squares add up to %llu\n", (unsigned long long)sum);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
