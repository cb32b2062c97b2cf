/* The stream's two endpoints: its input and its output. Functions that return an int return an exit
 * code, and print the reason for a failure. */
#ifndef BENCH_CLI_STREAM_ENDPOINTS_H
#define BENCH_CLI_STREAM_ENDPOINTS_H

#include "bench/cli/stream/config.h"

struct endpoints {
    int in, out;                    /* -1 until opened */
    const char *in_name, *out_name; /* for messages */
    bool live;                      /* the input is not a file or a disk, so it may pause */
    uint64_t expected;              /* bytes of input to come; 0: not known */

    bool replaces;   /* the output is a named file that had contents */
    bool emptied;    /* the old contents have been removed */
    bool is_in_use;  /* they cannot be removed, as another process has the file open */
    int write_error; /* an errno value, if emptying or writing that file has failed */
};

/* Moves the standard streams that carry data to private descriptors, and points descriptor 1 at
 * stderr, so that nothing a kernel prints can get into the data. Call it before a device is opened,
 * since workers inherit descriptor 1. Call endpoints_close() even if it fails. */
int endpoints_claim(struct endpoints *endpoints, const struct config *config);

/* Opens the input, but reads nothing. */
int endpoints_open_input(struct endpoints *endpoints, const struct config *config);

/* Opens the output, refuses it if the command also reads that file, and applies --skip. */
int endpoints_start(struct endpoints *endpoints, const struct config *config);

/* Returns the pipeline's sink. An existing output file keeps its contents until the sink gets its
 * first byte. */
ferry_sink endpoints_sink(struct endpoints *endpoints);

/* After the run, reports a failure of that sink. The library does not know the reason. */
int endpoints_report(const struct endpoints *endpoints);

/* Call it after a successful run. If the run had no output, empties the output file. */
int endpoints_succeed(struct endpoints *endpoints);

/* Whether the output is a pipe or socket that nobody reads any more. */
bool endpoints_reader_left(const struct endpoints *endpoints);

/* Closes both endpoints. Some file systems report a failed write only here. */
int endpoints_close(struct endpoints *endpoints);

#endif
