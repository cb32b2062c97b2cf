/* ending exit|signals|finalize|kill-client|kill-server
 * Ends in that way while rank 1 runs an endless kernel for it. Before that, it writes the pids of
 * itself, the server and the server's worker to the file "pids". */
#include "work.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    INSIST(argc == 2);
    ferry_device *idle = open_named("mpi:1/host");
    pid_t server = (pid_t)describe(idle).pid;
    ferry_device *device = open_named("mpi:1");
    ferry_signal done = start_endless_kernel(device);

    FILE *file = fopen("pids", "w");
    INSIST(file != NULL);
    fprintf(file, "%d %d %d\n", getpid(), server, (int)describe(device).pid);
    INSIST(fclose(file) == 0);

    if (strcmp(argv[1], "exit") == 0)
        return EXIT_SUCCESS;
    if (strcmp(argv[1], "signals") == 0) { /* as a launcher sends them to the server's group */
        static const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};
        for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
            INSIST(kill(server, numbers[i]) == 0 &&
                   kill((pid_t)describe(device).pid, numbers[i]) == 0);
        check_adds(idle, 1);
        INSIST(ferry_wait(done, 0) == FERRY_PENDING);
        return EXIT_SUCCESS;
    }
    if (strcmp(argv[1], "finalize") == 0) {
        int (*finalize)(void) = (int (*)(void))dlsym(RTLD_DEFAULT, "MPI_Finalize");
        INSIST(finalize && finalize() == 0);
        INSIST(ferry_close(device) == FERRY_DEVICE_LOST);
        MUST(ferry_close(idle));
        return EXIT_SUCCESS;
    }
    INSIST(kill(strcmp(argv[1], "kill-server") == 0 ? server : getpid(), SIGKILL) == 0);

    /* Even if the client learns of the loss first, it waits for the launcher to end the job. */
    INSIST(ferry_wait(done, FERRY_FOREVER) == FERRY_DEVICE_LOST);
    for (;;)
        pause();
}
