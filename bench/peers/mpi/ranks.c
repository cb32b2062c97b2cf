/* Sends instructions from the root to the other ranks. */
#include "bench/peers/mpi/ranks.h"

#include "bench/harness/rig.h"

#include <mpi.h>

static bool serving;

int ranks_count(void)
{
    int count;
    MPI_Comm_size(MPI_COMM_WORLD, &count);
    return count;
}

/* MPI_Recv() alone would spin, on a core that is being measured. */
struct instruction ranks_await(void)
{
    for (;;) {
        int has_come;
        MPI_Iprobe(ROOT, TAG_INSTRUCTION, MPI_COMM_WORLD, &has_come, MPI_STATUS_IGNORE);
        if (has_come)
            break;
        sleep_for(0.002);
    }
    struct instruction instruction;
    MPI_Recv(&instruction, sizeof instruction, MPI_BYTE, ROOT, TAG_INSTRUCTION, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
    return instruction;
}

static void send_order(int rank, struct instruction instruction)
{
    MPI_Send(&instruction, sizeof instruction, MPI_BYTE, rank, TAG_INSTRUCTION, MPI_COMM_WORLD);
}

static void order_all(enum task task)
{
    for (int rank = PEER; rank < ranks_count(); rank++)
        send_order(rank, (struct instruction){.task = task});
}

void ranks_serve(void)
{
    if (!serving)
        order_all(TASK_SERVE);
    serving = true;
}

static void dismiss(void)
{
    if (serving)
        must(ferry_dismiss_servers());
    serving = false;
}

void ranks_instruct_peer(struct instruction instruction)
{
    dismiss();
    send_order(PEER, instruction);
}

void ranks_quit(void)
{
    dismiss();
    order_all(TASK_QUIT);
}
