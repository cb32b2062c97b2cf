/* Linked into a user's program beside the static library. It has names that ferry has inside, uses
 * ferry before main(), and ends the program unless malloc() is the C library's. */
#include <ferry.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

int arena_create, install_dir_file, mallocx, ferry_je_mallocx;

__attribute__((constructor)) static void start(void)
{
    ferry_device *device;
    if (ferry_open("process", NULL, &device) || ferry_close(device)) {
        fprintf(stderr, "before main(): %s\n", ferry_error());
        exit(1);
    }

    enum { BYTES = 50000 };
    size_t used = mallinfo2().uordblks;
    void *volatile block = malloc(BYTES);
    if (mallinfo2().uordblks < used + BYTES) {
        fputs("malloc() is not the C library's\n", stderr);
        exit(1);
    }
    free(block);
}
