/* Runs a job in a process that has never used the library, so that nothing left by an earlier
 * device, such as threads, tables or freed memory, hides a cost. */
#ifndef BENCH_HARNESS_FRESH_H
#define BENCH_HARNESS_FRESH_H

#include <stddef.h>

enum { FRESH_DATA_MAX = 1024 };

/* Call it before any device is opened and anything is printed. */
void fresh_start(void);
void fresh_stop(void);

/* `data` is copied to the job and back. A pointer in it is valid there only if it was at
 * fresh_start(). If the job exits, so does this process, with the same code. */
void fresh_run(void (*job)(void *data), void *data, size_t bytes);

#endif
