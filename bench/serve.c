/* `ferry serve`: lends this rank's devices to the other ranks of its MPI job. */
#include "serve.h"

#include "command.h"

#include <argp.h>
#include <signal.h>

/* A launcher sends these to every rank, and a client that handles one needs its devices to save its
 * results. If a client dies of the signal instead, the launcher kills the servers. */
static void leave_signals_to_clients(void)
{
    static const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        signal(numbers[i], SIG_IGN);
}

int serve_main(int argc, char **argv)
{
    static const struct argp parser = {
        .doc = "Lend this rank's devices to the other ranks of an MPI job, until all of those have "
               "ended. They name one as mpi:RANK or mpi:RANK/NAME.\v"
               "Example:\n"
               "  mpirun -np 1 ferry stream fir.c -i in.raw -o out.raw \\\n"
               "      --device mpi:1 --device mpi:2/cuda:0 : -np 2 ferry serve"};
    if (argp_parse(&parser, argc, argv, 0, NULL, NULL) != 0)
        return COMMAND_USAGE;
    leave_signals_to_clients();
    return command_report(ferry_serve());
}
