/* Runs one of the API walk's programs as a child of a test. */
#ifndef FERRY_TESTS_RUN_CHILD_H
#define FERRY_TESTS_RUN_CHILD_H

/* Runs api_walk_PROGRAM with these arguments, which the shell splits, and returns what it printed.
 * The test fails unless it exits with 0. */
char *run_child(const char *program, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Runs the program with `before`, N and `after` for every N from 1, until it prints nothing. The
 * quick form takes only one N in each `quick_step`. */
void run_child_sweep(const char *program, const char *before, const char *after,
                     unsigned quick_step);

/* Makes later children write a report and a trace. */
void run_child_enable_profiling(void);

#endif
