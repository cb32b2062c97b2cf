/* The state of a launch while the call builds it; launch.c lists the steps. Only
 * launch_add_copies() is called with the engine lock held. */
#ifndef ASYNC_OPS_LAUNCH_H
#define ASYNC_OPS_LAUNCH_H

#include "async/mapping/plan.h"
#include "async/ops/scratch.h"

/* The most arguments of one launch, counting those of ferry_uses(). */
#define MAX_ARGUMENTS 1024

/* A parameter that is a host range. Its spans in the plan end where the next range's begin. */
struct range {
    const struct arg *arg;
    size_t position, parameter; /* its index among the arguments, and the parameters */
    size_t first_span;
    bool uses_scratch; /* it has no mapping, so it is among the scratch arguments */
};

struct launch {
    ferry_queue *queue;
    ferry_kernel *kernel;
    const ferry_grid *grid;                                            /* with no zeros; or NULL */
    ferry_status (*native)(const ferry_native_call *call, void *user); /* for ferry_native() */
    void *user;
    size_t count, buffer_count, scratch_arg_count, range_count; /* entries used in the arrays */
    struct buffer *scratch; /* holds all scratch arguments; or NULL */
    struct plan *plan;      /* NULL unless there are host ranges */
    bool has_raw_pointers;  /* as in struct command */
    bool follows_pointers;  /* it uses a mapping's buffer, and may follow the pointers in it */

    uint64_t values[MAX_PARAMETERS]; /* what the kernel gets, one for each parameter */
    uint8_t types[MAX_PARAMETERS];
    struct buffer *buffers[MAX_ARGUMENTS + 2]; /* + 2: `scratch` and the map's `pointer_users` */
    struct scratch_arg scratch_args[MAX_PARAMETERS];
    struct range ranges[MAX_PARAMETERS];
};

/* Prefixes the thread's error with the argument's number and the kernel's name, and returns
 * `status`. */
ferry_status launch_fail_at_arg(const struct launch *launch, size_t position, ferry_status status);

/* Allocates one scratch buffer for all scratch arguments, and puts their device addresses in
 * `values`. It first frees any scratch buffer that was allocated for fewer arguments. */
ferry_status launch_alloc_scratch(struct launch *launch);

/* Puts the device address of every host range in `values`, and allocates scratch memory for those
 * that are not mapped. Returns with the map lock held, even after an error. */
ferry_status launch_find_ranges(struct launch *launch);

/* Adds the commands that come before the kernel, for TO_DEVICE, or after it, for TO_HOST. */
void launch_add_copies(struct submission *submission, const struct launch *launch,
                       enum direction direction);

#endif
