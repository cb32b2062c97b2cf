/* A file of buffers' lifetimes, as the allocations and frees that it stands for. */
#ifndef BENCH_HARNESS_LIFETIMES_H
#define BENCH_HARNESS_LIFETIMES_H

#include <stdbool.h>
#include <stddef.h>

struct event {
    size_t step, buffer, bytes; /* buffers are numbered from 0, in the order of the rows */
    bool allocates;
};

struct lifetimes {
    struct event *events; /* two for each buffer, in order; within a step, frees come first */
    size_t buffers;
    size_t peak; /* of live bytes; never 0 */
};

/* Reads a CSV file with the columns id,lower,upper,size, or exits. The caller frees `events`. */
struct lifetimes lifetimes_read(const char *path);

#endif
