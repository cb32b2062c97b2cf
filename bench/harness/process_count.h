/* What Linux counts for every process, summed over this one and a worker (0 for none). Only the
 * difference of two readings has a meaning. */
#ifndef BENCH_HARNESS_PROCESS_COUNT_H
#define BENCH_HARNESS_PROCESS_COUNT_H

#include <glob.h>
#include <sys/types.h>

/* Page faults, minor and major. */
double process_count_faults(pid_t worker);

/* Times that a thread has given up its core to wait for something. */
double process_count_sleeps(pid_t worker);

/* Context switches of all threads but the calling one, voluntary or not. */
double process_count_switches_of_others(pid_t worker);

/* The bytes that are resident now. Pages that the two processes share count twice. */
double process_count_resident(pid_t worker);

/* The time on a core of all threads of one process; 0 is this one. */
double process_cpu_seconds(pid_t pid);

/* Fills `paths` with "/proc/PID/task/TID" and `suffix`, for each thread. globfree() it. */
void process_list_threads(pid_t pid, const char *suffix, glob_t *paths);

#endif
