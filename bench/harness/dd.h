/* dd, which is the yardstick for descriptors, and the plain I/O on either side of it. Each call
 * exits if it fails. */
#ifndef BENCH_HARNESS_DD_H
#define BENCH_HARNESS_DD_H

#include <sys/types.h>

/* Starts a copy from `in` to `out`. `block` is an operand such as "bs=1M". */
pid_t dd_start(const char *block, int in, int out);
void dd_finish(pid_t dd);

void must_pipe(int ends[2]);
void read_all(int fd, void *to, size_t bytes);
void write_all(int fd, const void *from, size_t bytes);

#endif
