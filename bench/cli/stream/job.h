/* The job that a command line of `ferry stream` asks for. */
#ifndef BENCH_CLI_STREAM_JOB_H
#define BENCH_CLI_STREAM_JOB_H

#include "bench/cli/stream/argument.h"

#include <stdbool.h>

/* One kernel of the chain. */
struct step {
    const char *label; /* FILE[:NAME], as typed */
    char *path;
    const char *name;         /* NULL: the file's only kernel */
    size_t in_item, out_item; /* in bytes; `in_item` is the previous step's `out_item` */
    size_t history;           /* in items of its own input */
};

#define EVERY_STEP SIZE_MAX

struct job_argument {
    struct argument value;
    size_t step; /* the index of the step that takes it, or EVERY_STEP */
};

enum tail { TAIL_ERROR, TAIL_DROP, TAIL_PAD };

struct job {
    struct step *steps;
    struct job_argument *arguments;
    const char **defines;
    const char **devices; /* one at least; NULL is the default device */
    size_t step_count, argument_count, define_count, device_count;

    const char *input, *output; /* NULL: the standard one */
    size_t skip;
    size_t cores, chunk, depth; /* 0: the library chooses */
    double max_latency;         /* NAN: not given; INFINITY: none */
    enum tail tail;
    bool stats;
};

/* Exits after --help or a usage error. The job points into `argv`. */
void job_parse(struct job *job, int argc, char **argv);
void job_free(struct job *job);

#endif
