/* Launches of a kernel with 16 arguments that does almost no work, and the check that all ran. */
#ifndef BENCH_HARNESS_LAUNCHER_H
#define BENCH_HARNESS_LAUNCHER_H

#include "bench/harness/rig.h"

enum { LAUNCHER_ARGS = 16 };

struct launcher {
    ferry_queue *queue;
    ferry_kernel *tally;
    ferry_buffer total;
    ferry_arg args[LAUNCHER_ARGS];
    uint64_t added;    /* to the total, by one launch */
    uint64_t launches; /* so far */
};

struct launcher launcher_create(const struct rig *rig);
void launcher_destroy(struct launcher *launcher);

/* Waits for each launch before it enqueues the next. */
void launcher_wait_for_each(struct launcher *launcher, size_t launches);

/* Enqueues all of the launches, and then waits once. */
void launcher_back_to_back(struct launcher *launcher, size_t launches);

/* Exits unless every launch so far has run once, with all of its arguments. */
void launcher_verify(const struct launcher *launcher);

#endif
