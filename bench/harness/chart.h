/* A plot's chart of rate by size, for a report whose figures have been put on curves. */
#ifndef BENCH_HARNESS_CHART_H
#define BENCH_HARNESS_CHART_H

#include "bench/harness/report.h"
#include "bench/harness/svg.h"

#include <stdbool.h>

enum { CHART_WIDTH = 490, CHART_HEIGHT = 300 };

bool chart_exists(const struct report *report);

/* `corner` is the top left. */
void chart_draw(FILE *out, struct point corner, const char *title, const struct report *report);

#endif
