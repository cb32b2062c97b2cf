/* The pipeline whose stage is the chain. Functions that return an int give an exit code, and have
 * printed the cause of a failure. */
#ifndef BENCH_CLI_STREAM_STAGE_H
#define BENCH_CLI_STREAM_STAGE_H

#include "bench/cli/stream/chain.h"

struct stage {
    struct chain *chain;
    ferry_pipeline *pipeline; /* lives until the chain closes */
    void *padding;            /* an item of zeros, for --tail pad */
    size_t tail_bytes;        /* of an unfinished last item */
};

/* `live` says that the input may pause. Follow it with stage_free(), even if it fails, once the
 * chain has closed. */
int stage_create(struct stage *stage, struct chain *chain, bool live);

/* What a run that has just ended with `status` comes to. */
int stage_report(const struct stage *stage, ferry_status status);

void stage_free(struct stage *stage);

#endif
