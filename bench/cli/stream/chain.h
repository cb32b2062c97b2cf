/* The chain of kernels on each device, with everything that stays there from one chunk to the next.
 * Functions that return an int return an exit code, and print the reason for a failure. */
#ifndef BENCH_CLI_STREAM_CHAIN_H
#define BENCH_CLI_STREAM_CHAIN_H

#include "bench/cli/stream/config.h"

/* Every kernel takes (in, out, items, first) before its --arg values. */
enum { ARG_IN, ARG_OUT, ARG_ITEMS, ARG_FIRST, STANDARD_ARGS };

/* The size of the redzone after every kernel's output, which detects a write past the end. */
enum { REDZONE_BYTES = 16 };

/* One kernel of the chain, on one device. */
struct link {
    const struct kernel_spec *spec;
    ferry_kernel *kernel;
    ferry_arg *args;
    size_t arg_count;

    /* Unused in the first link, whose input and history the pipeline provides. */
    ferry_buffer in;    /* the history, then the output of the previous kernel */
    ferry_buffer carry; /* the history for the next chunk */

    unsigned char redzone[REDZONE_BYTES]; /* read back after the first chunk */
    enum { REDZONE_UNCHECKED, REDZONE_INTACT, REDZONE_OVERRUN } verdict;
};

struct chain {
    const struct config *config;
    ferry_device **devices;
    size_t device_count;  /* only the first `device_count` devices get chunks */
    ferry_queue **queues; /* one on each device, for setting up */
    struct link *links;   /* the first device's links, then the second's, and so on */
    ferry_buffer *buffers;
    size_t buffer_count;
};

/* Opens the devices, builds the kernels, and checks their arguments. Follow it with chain_close()
 * even if it fails. */
int chain_open(struct chain *chain, const struct config *config);

/* Makes the buffers between the kernels, once the size of a chunk is known. */
int chain_connect(struct chain *chain, size_t chunk_items);

int chain_close(struct chain *chain);

/* Returns the array of one device's links. */
struct link *chain_links(const struct chain *chain, size_t device);

#endif
