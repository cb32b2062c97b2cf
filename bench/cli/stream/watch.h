/* Runs the pipeline and waits for it, with a progress line and handling of Ctrl-C. */
#ifndef BENCH_CLI_STREAM_WATCH_H
#define BENCH_CLI_STREAM_WATCH_H

#include "bench/cli/stream/endpoints.h"

/* Runs the pipeline between the endpoints, and returns its status; ferry_error() has the reason. On
 * SIGINT, SIGTERM or SIGHUP it cancels the run and sets `*stopped_by` to the signal, and a stuck
 * kernel may then still be running. Otherwise `*stopped_by` is 0. */
ferry_status watch_run(ferry_pipeline *pipeline, struct endpoints *endpoints, int *stopped_by);

#endif
