/* Counts the heap allocations of this process: every call, on any thread, from any library. */
#ifndef BENCH_HARNESS_HEAP_COUNT_H
#define BENCH_HARNESS_HEAP_COUNT_H

#include <stdint.h>

/* Starts counting and proves that it works. Returns NULL, or else why it does not. */
const char *heap_count_start(void);

/* Only the difference of two readings has a meaning. */
uint64_t heap_count(void);

#endif
