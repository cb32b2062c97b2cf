/* A gate for a device whose memory the test cannot touch, but which is on the test's machine. */
#include <ferry/kernel.h>

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <threads.h>
#include <unistd.h>

/* As hold() of libc.c, with the two words in a file that process `pid` has open. */
FERRY_KERNEL void hold(int32_t pid, int32_t descriptor)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", pid, descriptor);
    int file = open(path, O_RDWR);
    uint32_t *gate = mmap(NULL, 2 * sizeof *gate, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (gate == MAP_FAILED)
        abort();
    close(file);

    __atomic_store_n(&gate[1], 1, __ATOMIC_SEQ_CST);
    while (!__atomic_load_n(&gate[0], __ATOMIC_SEQ_CST))
        thrd_sleep(&(struct timespec){.tv_nsec = 200000}, NULL);
    munmap(gate, 2 * sizeof *gate);
}
