/* Reads the JSON of a peer's program. What is missing or wrong there fails the test. */
#ifndef FERRY_TESTS_BENCH_FIGURES_H
#define FERRY_TESTS_BENCH_FIGURES_H

#include <jansson.h>

/* Runs a command line, which must succeed and print a document. */
json_t *figures_of(const char *line);

json_t *field(json_t *document, const char *measure, const char *figure, const char *key);

/* It must be positive. */
double median(json_t *document, const char *measure, const char *figure);

void check_ratio(json_t *document, const char *measure, const char *ratio, const char *top,
                 const char *bottom);

#endif
