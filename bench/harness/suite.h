/* A program that runs measures: `ferry bench`, and each comparison with a peer. */
#ifndef BENCH_HARNESS_SUITE_H
#define BENCH_HARNESS_SUITE_H

#include "bench/harness/measure.h"

struct suite {
    const struct measure *const *measures;   /* ends with NULL */
    const struct measure *const *on_request; /* the same, of those that need --all or their name */
    const struct measure *const *overview;   /* the same, for a bare command; NULL: `measures` */
    const char *backend; /* the only one that it can measure, such as "cuda"; NULL: any */
    const char *device;  /* the default device; NULL: `backend` */
    bool measures_open;  /* measures get a closed rig, and open copies of it */
    const char *targets; /* what they are set for: "a GPU at 256 MiB" */
    const char *doc;     /* for argp */
};

/* Reads the options, runs the measures and prints their figures. Returns the exit code. */
int suite_main(const struct suite *suite, int argc, char **argv);

#endif
