/* The pipeline whose stage runs the chain. Functions that return an int return an exit code, and
 * print the reason for a failure. */
#ifndef BENCH_CLI_STREAM_STAGE_H
#define BENCH_CLI_STREAM_STAGE_H

#include "bench/cli/stream/chain.h"

struct stage {
    struct chain *chain;
    ferry_pipeline *pipeline; /* lives until the chain closes */
    void *padding;            /* an item of zeros, for --tail pad */
    size_t tail_bytes;        /* of an unfinished last item */
};

/* `live` says that the input may pause. Call stage_free() after chain_close(), even if this
 * fails. */
int stage_create(struct stage *stage, struct chain *chain, bool live);

/* Returns the exit code for a run that has just ended with `status`. */
int stage_report(const struct stage *stage, ferry_status status);

void stage_free(struct stage *stage);

#endif
