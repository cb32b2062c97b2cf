/* Running one of the tour's programs from a test. */
#ifndef FERRY_TESTS_OUTING_H
#define FERRY_TESTS_OUTING_H

/* Runs tour_PROGRAM with these arguments, which the shell splits, and returns what it printed. The
 * test fails unless it exits with 0. */
char *outing(const char *program, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Runs it with `before`, N and `after` for every N from 1, until it prints nothing. The quick form
 * takes only one N in each `quick_step`. */
void outings_sweep(const char *program, const char *before, const char *after, unsigned quick_step);

/* Has later outings write a report and a trace. */
void outings_observe(void);

#endif
