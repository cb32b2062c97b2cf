/* The input and the output of the stream, in memory that all contenders map. They share the same
 * pages because some of a machine's memory can be a tenth slower than the rest. */
#ifndef BENCH_PEERS_CONTENDERS_ARRAYS_H
#define BENCH_PEERS_CONTENDERS_ARRAYS_H

#include "bench/harness/workload.h"

/* Each array starts this far into a page, as a large block from glibc's malloc() does. On some
 * CPUs the speed of memcpy() depends on where its two sides lie in their pages. */
enum { ARRAY_OFFSET = 16, ARRAY_PAGE = 4096 };

/* Fills two arrays of `bytes` each. Returns a descriptor of them, which child processes inherit. */
int arrays_create(size_t bytes);

/* Maps the arrays of such a descriptor, until the process ends. */
struct workload arrays_map(int memory, size_t bytes);

/* Where a peer's buffer starts within `block`, which must be two pages longer than the buffer: at
 * the start of a page, or at the arrays' offset if BUFFER_LIKE_ARRAYS is in the environment. */
uint32_t *arrays_place_buffer(void *block);

#endif
