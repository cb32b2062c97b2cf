/* `peer-mpi`: the devices of other ranks against bare MPI, in one job. */
#include "bench/common/command.h"
#include "bench/harness/suite.h"
#include "bench/peers/mpi/bare.h"
#include "bench/peers/mpi/measures.h"

#include <mpi.h>
#include <stdlib.h>

static const struct measure *const measures[] = {&transfers_measure, &remote_launch_measure,
                                                 &remote_idle_measure, &scaling_measure, NULL};

static const struct suite suite = {
    .measures = measures,
    .backend = "mpi",
    .device = "mpi:1/host",
    .measures_open = true,
    .targets = "256 MiB, and that of a launch for TCP",
    .doc = "Compare the devices of other ranks with bare MPI, in turn and in one job."
           "\vStart it with mpirun, on 5 ranks for scaling and on 2 for the rest, as "
           "bench/compare-mpi does. The device is mpi:1/host unless --device names another of "
           "rank 1. A wrong output is a failure; a missed target is not."};

struct rig remote_open(const struct rig *rig, const char *name)
{
    struct rig remote = *rig;
    remote.wanted = name;
    ranks_serve();
    rig_open(&remote);
    return remote;
}

static void follow_instructions(void)
{
    for (struct instruction instruction; (instruction = ranks_await()).task != TASK_QUIT;) {
        if (instruction.task == TASK_SERVE)
            must(ferry_serve());
        else
            bare_answer(&instruction);
    }
    MPI_Finalize();
}

/* At exit, since --help exits too. After a failure it is the launcher that ends the others. */
static void end_job(int code, void *user)
{
    (void)user;
    if (code != COMMAND_OK)
        return;
    ranks_quit();
    MPI_Finalize();
}

int main(int argc, char **argv)
{
    int level, rank;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank != ROOT) {
        follow_instructions();
        return COMMAND_OK;
    }
    ranks_serve();
    on_exit(end_job, NULL);
    return suite_main(&suite, argc, argv);
}
