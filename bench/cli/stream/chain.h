/* The job's kernels on the job's devices: all that stays there from one chunk to the next.
 * Functions that return an int give an exit code, and have printed the cause of a failure. */
#ifndef BENCH_CLI_STREAM_CHAIN_H
#define BENCH_CLI_STREAM_CHAIN_H

#include "bench/cli/stream/job.h"

/* Every kernel takes (in, out, items, first) before its --arg values. */
enum { ARG_IN, ARG_OUT, ARG_ITEMS, ARG_FIRST, STANDARD_ARGS };

/* Room after every kernel's output, in which a write too far is noticed. */
enum { GUARD_BYTES = 16 };

/* One step on one device. */
struct link {
    const struct step *step;
    ferry_kernel *kernel;
    ferry_arg *args;
    size_t arg_count;

    /* Not for the first step, whose input and history the pipeline provides. */
    ferry_buffer in;    /* the history, then what the step before wrote */
    ferry_buffer carry; /* the history for the next chunk */

    unsigned char guard[GUARD_BYTES]; /* as the first chunk left it */
    enum { GUARD_UNCHECKED, GUARD_INTACT, GUARD_OVERRUN } verdict;
};

struct chain {
    const struct job *job;
    ferry_device **devices;
    size_t device_count;  /* of those that get chunks, which are the first */
    ferry_queue **queues; /* one on each device, for setting up */
    struct link *links;   /* the steps on the first device, then those on the second... */
    ferry_buffer *buffers;
    size_t buffer_count;
};

/* Opens the devices, builds the kernels, and checks their arguments. Follow it with chain_close()
 * even if it fails. */
int chain_open(struct chain *chain, const struct job *job);

/* Makes the buffers between the kernels, once the size of a chunk is known. */
int chain_connect(struct chain *chain, size_t chunk_items);

int chain_close(struct chain *chain);

/* The job's steps on one device. */
struct link *chain_links(const struct chain *chain, size_t device);

#endif
