/* The shared stream through a kernel of any cost, which repeats the light kernel's step. */
#ifndef BENCH_HARNESS_LOAD_H
#define BENCH_HARNESS_LOAD_H

#include "bench/harness/workload.h"

struct load {
    ferry_device *device;
    ferry_kernel *repeat;
    double cost; /* steps per item, on average; 0 launches a kernel that does nothing */
};

struct load load_create(ferry_device *device);

/* A pipeline of that shape, which runs at the cost that `load` has at the time. The library
 * chooses what is 0. */
ferry_status load_pipeline_create(struct load *load, struct shape shape, ferry_pipeline **pipeline);

/* The shape that the library chooses. */
struct shape load_usual_shape(struct load *load);

/* Streams the input and verifies it. Returns the seconds that the stream took. */
double load_stream(const struct load *load, const struct workload *work, ferry_pipeline *pipeline);

/* Sets the cost to that of the copies: the kernel then doubles the time of `serial`, a pipeline of
 * depth 1. */
void load_balance(struct load *load, const struct workload *work, ferry_pipeline *serial);

#endif
