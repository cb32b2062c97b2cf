/* The two ends of the stream. Functions that return an int give an exit code, and have printed the
 * cause of a failure. */
#ifndef BENCH_CLI_STREAM_ENDS_H
#define BENCH_CLI_STREAM_ENDS_H

#include "bench/cli/stream/job.h"

struct ends {
    int in, out;                    /* -1 until opened */
    const char *in_name, *out_name; /* for messages */
    bool live;                      /* the input is no file, so it may pause */
    uint64_t expected;              /* bytes of input to come; 0: not known */

    bool replaces;   /* the output is a named file that had contents */
    bool emptied;    /* and has lost them */
    bool is_in_use;  /* or it cannot lose them, because another process has it open */
    int write_error; /* an errno value, if replacing them has failed */
};

/* Moves the standard streams that the job uses to private descriptors, and points descriptor 1 at
 * stderr so that nothing a kernel prints can get into the data. Call it before a device is opened,
 * since workers inherit that descriptor. Follow it with ends_close() even if it fails. */
int ends_claim(struct ends *ends, const struct job *job);

/* Reads nothing yet. */
int ends_open_input(struct ends *ends, const struct job *job);

/* Opens the output, refuses one that the job also reads, and skips the start of the input. */
int ends_start(struct ends *ends, const struct job *job);

/* An existing output keeps its contents until this sink is given its first byte. */
ferry_sink ends_sink(struct ends *ends);

/* After the run: a failure of that sink, whose cause the library does not know. */
int ends_report(const struct ends *ends);

/* After a run that has succeeded. If it had no output, the file is emptied now. */
int ends_succeed(struct ends *ends);

/* Whether the output is a pipe or socket that nobody reads any more. */
bool ends_reader_left(const struct ends *ends);

/* Some file systems report a failed write only here. */
int ends_close(struct ends *ends);

#endif
