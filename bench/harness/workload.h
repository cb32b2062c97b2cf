/* The stream that the measures share: 32-bit items in host memory, the light kernel that
 * multiplies and adds once on each, and the check of what comes out. */
#ifndef BENCH_HARNESS_WORKLOAD_H
#define BENCH_HARNESS_WORKLOAD_H

#include "bench/harness/report.h"
#include "bench/harness/rig.h"

/* One step takes x to x * STEP_FACTOR + STEP_OFFSET. The sequence has the full period, so no two
 * numbers of steps give the same result. */
enum { STEP_FACTOR = 1664525, STEP_OFFSET = 1013904223 };

static inline uint32_t step_once(uint32_t x)
{
    return x * STEP_FACTOR + STEP_OFFSET;
}

struct workload {
    uint32_t *in, *out; /* touched already */
    size_t items, bytes;
};

/* In memory from malloc(). */
struct workload workload_create(size_t bytes);
void workload_destroy(struct workload *work);

/* In memory that the caller keeps. */
struct workload workload_place(void *in, void *out, size_t bytes);

/* Exits unless `count` items of the output, from `first` on, are the input's after `steps` steps.
 * Then overwrites them, so that the next run cannot pass with this run's results. */
void workload_verify(const struct workload *work, size_t first, size_t count, uint32_t steps);

/* Streams the input to the output, and returns the seconds taken. */
double workload_stream(const struct workload *work, ferry_pipeline *pipeline);

/* Copies the input to the output with one memcpy() and verifies it. Returns the copy's seconds. */
double workload_time_memcpy(const struct workload *work);

_Noreturn void verify_fail(size_t index, uint64_t found, uint64_t expected);

/* Exits unless an output is right. Inline, as a run checks billions. */
static inline void verify_item(size_t index, uint64_t found, uint64_t expected)
{
    if (found != expected)
        verify_fail(index, found, expected);
}

extern const char light_source[];
ferry_kernel *light_build(ferry_device *device);

/* Enqueues one step, in place, on the `items` at `pointer`. */
ferry_status light_launch(ferry_queue *queue, ferry_kernel *light, ferry_arg pointer, size_t items);

/* One step by way of `buffer`: a write, a launch, a read and a wait. */
void light_offload(ferry_queue *queue, ferry_kernel *light, ferry_buffer buffer, const uint32_t *in,
                   uint32_t *out, size_t items);

/* Streams the input through one step and verifies it. Returns the seconds that the stream took. */
double light_stream(const struct workload *work, ferry_pipeline *pipeline);

/* A pipeline of that shape. The library chooses what is 0. */
ferry_status light_pipeline_create(ferry_device *device, ferry_kernel *light, struct shape shape,
                                   ferry_pipeline **pipeline);

/* Builds the kernel too, and leaves the whole shape to the library. */
ferry_pipeline *light_pipeline(ferry_device *device);

struct shape light_shape(ferry_pipeline *pipeline);

#endif
