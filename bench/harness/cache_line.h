/* Measures the machine's fastest possible round trip between two processes. */
#ifndef BENCH_HARNESS_CACHE_LINE_H
#define BENCH_HARNESS_CACHE_LINE_H

#include <stddef.h>

/* The mean seconds, over `trips` trips, for a write to reach a child process and its answer to
 * come back. Where the two must share a core it still ends, but times the scheduler. */
double cache_line_round_trip(size_t trips);

#endif
