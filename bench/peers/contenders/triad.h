/* STREAM's triad, a[i] = b[i] + s * c[i], on three arrays of doubles. All values are whole numbers,
 * so the result is exact with or without a fused multiply-add. */
#ifndef BENCH_PEERS_CONTENDERS_TRIAD_H
#define BENCH_PEERS_CONTENDERS_TRIAD_H

#include "bench/peers/contenders/serve.h"

struct triad {
    double *a, *b, *c;
    size_t items;
};

static inline double triad_b(size_t i)
{
    return (double)i;
}

static inline double triad_c(size_t i)
{
    return (double)(i % 1021 + 1);
}

/* Gives item `i` of each array its first value. It is inline so that a parallel loop can touch each
 * page on the thread that will use it. */
static inline void triad_fill(const struct triad *arrays, size_t i)
{
    arrays->a[i] = -1;
    arrays->b[i] = triad_b(i);
    arrays->c[i] = triad_c(i);
}

/* The `s` of the next pass. No two passes have the same, so an old result does not verify. */
double triad_next_scalar(void);

/* Repeats `passes` as repeat() does and verifies the last pass. Returns the seconds of one. */
double triad_time(const struct request *request, const struct triad *arrays,
                  void (*passes)(size_t count));

#endif
