/* Contenders that do the same work in turn, each in the setup that suits it best. */
#ifndef BENCH_PEERS_CPU_CONTEST_H
#define BENCH_PEERS_CPU_CONTEST_H

#include "bench/peers/cpu/child.h"

/* Raises the size up to which LLVM keeps freed blocks, from 8 KiB to the most that it takes. It
 * ignores a number of more than 32 bits. */
#define LLVM_POOLING "LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD=4294967295 "

struct setup {
    const char *label; /* of the figure, if this setup is the fastest */
    const char *job;
    const char *settings; /* as for child_start() */
};

/* A list for struct contender. */
#define SETUPS(...) ((const struct setup[]){__VA_ARGS__, {0}})

struct contender {
    const char *name; /* of its figure */
    const char *program;
    const struct setup *setups; /* 1 to 8, and then an empty one */

    /* In a stream: how many buffers it has, if their size is to be found by trial, and the smallest
     * of the eight sizes to try, each twice the last. 0 there means 128 KiB. */
    size_t depth, smallest_chunk;

    /* Set by contest(). */
    struct figure *figure;
    struct child child;
    const struct setup *setup;
    struct request request;
};

enum contest_kind {
    CONTEST_REPEATED, /* a sample is the mean of a short operation on `request.bytes` */
    CONTEST_STREAM    /* a sample is one pass over them */
};

/* Finds each contender's fastest setup by trial, times them all in turn, and appends a figure for
 * each. A contender whose runtime is not installed is not measured. This sets `request.seconds`. */
void contest(const struct rig *rig, struct report *report, enum contest_kind kind,
             struct request request, struct contender *contenders, size_t count);

#endif
