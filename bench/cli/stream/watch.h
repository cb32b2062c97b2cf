/* Waiting for a run, with the user in mind. */
#ifndef BENCH_CLI_STREAM_WATCH_H
#define BENCH_CLI_STREAM_WATCH_H

#include "bench/cli/stream/ends.h"

/* Runs the pipeline between the two ends, and returns its status with the cause in ferry_error().
 * On SIGINT, SIGTERM or SIGHUP it cancels the run and sets `*stopped_by`, which is otherwise 0; a
 * kernel that is stuck may then still be running. */
ferry_status watch_run(ferry_pipeline *pipeline, struct ends *ends, int *stopped_by);

#endif
