/* Counts the system calls of every thread of this process and of a worker. */
#ifndef BENCH_HARNESS_SYSCALL_COUNT_H
#define BENCH_HARNESS_SYSCALL_COUNT_H

#include <stddef.h>
#include <sys/types.h>

struct syscall_count {
    int counters[256]; /* a descriptor per thread */
    size_t count;
    size_t readings;
    char why_not[200];
};

/* `worker` is 0 for none. Returns NULL, or else why this user or kernel cannot count. Either way
 * the calls below are safe. */
const char *syscall_count_open(struct syscall_count *counter, pid_t worker);

/* The difference of two readings is the calls made between them, the readings' own excluded.
 * NaN if the counter did not open. */
double syscall_count_read(struct syscall_count *counter);

void syscall_count_close(struct syscall_count *counter);

#endif
