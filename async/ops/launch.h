/* A launch, between the call and the queue. Only the last function needs the lock. */
#ifndef ASYNC_OPS_LAUNCH_H
#define ASYNC_OPS_LAUNCH_H

#include "async/mapping/plan.h"
#include "async/ops/scratch.h"

/* Parameters and ferry_uses() together. */
#define MAX_ARGUMENTS 1024

/* A parameter that is a host range. Its spans in the plan end where the next one's begin. */
struct range {
    const struct arg *arg;
    size_t position, parameter; /* among the arguments, and among the kernel's */
    size_t first_span;
    bool borrows;
};

struct launch {
    ferry_queue *queue;
    ferry_kernel *kernel;
    const ferry_grid *grid;                                            /* with no zeros; or NULL */
    ferry_status (*native)(const ferry_native_call *call, void *user); /* in place of a kernel */
    void *user;
    size_t count, buffer_count, scratch_arg_count, range_count;
    struct buffer *scratch;
    struct plan *plan;     /* if there are ranges */
    bool has_raw_pointers; /* as in struct command */
    bool follows_pointers; /* it names a mapping's buffer, whose pointers it may follow */

    uint64_t values[MAX_PARAMETERS];
    uint8_t types[MAX_PARAMETERS];
    struct buffer *buffers[MAX_ARGUMENTS + 2];
    struct scratch_arg scratch_args[MAX_PARAMETERS];
    struct range ranges[MAX_PARAMETERS];
};

/* Adds the argument and the kernel to the thread's error. */
ferry_status launch_blame(const struct launch *launch, size_t position, ferry_status status);

/* Takes one loan for all the borrowers, in place of any that was taken for fewer. */
ferry_status launch_alloc_scratch(struct launch *launch);

/* Gives every range its place, and borrows as needed. Returns with the map's lock held. */
ferry_status launch_find_ranges(struct launch *launch);

void launch_add_copies(struct submission *submission, const struct launch *launch,
                       enum direction direction);

#endif
