/* Lets ferry initialise MPI, and dismisses the servers long before the program ends. */
#include "work.h"

#include <stdio.h>

int main(void)
{
    ferry_device *device = open_named("mpi:1");
    check_adds(device, 1);
    MUST(ferry_close(device));
    MUST(ferry_dismiss_servers());

    /* MPI cannot start again, but this rank's own devices need none. */
    INSIST(ferry_open("mpi:1", NULL, &device) == FERRY_UNAVAILABLE);
    puts(ferry_error());
    device = open_named("process");
    check_adds(device, 2);
    MUST(ferry_close(device));
    return EXIT_SUCCESS;
}
