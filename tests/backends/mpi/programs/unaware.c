/* unaware VALUE
 * Knows nothing of MPI. Opens, uses and closes $FERRY_DEVICE many times, and prints its name. */
#include "work.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum { ROUNDS = 12 };

int main(int argc, char **argv)
{
    INSIST(argc == 2);
    static struct sigaction before[NSIG];
    for (int i = 1; i < NSIG; i++)
        sigaction(i, NULL, &before[i]);

    for (uint32_t round = 1; round <= ROUNDS; round++) {
        ferry_device *device = open_named(NULL);
        INSIST(describe(device).pid != getpid());
        check_adds(device, round * (uint32_t)strtoul(argv[1], NULL, 10));
        if (round == ROUNDS)
            printf("%s, %d times\n", describe(device).name, ROUNDS);
        MUST(ferry_close(device));
    }

    /* Unless ferry prevents it, MPI_Init() installs several signal handlers. */
    for (int i = 1; i < NSIG; i++) {
        struct sigaction now = {0};
        sigaction(i, NULL, &now);
        if (now.sa_handler != before[i].sa_handler)
            errx(EXIT_FAILURE, "signal %d has a new handler", i);
    }
    return EXIT_SUCCESS;
}
