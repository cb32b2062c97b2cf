/* The results as one picture: every ratio against its target, and a chart of each measure whose
 * figures lie on curves. */
#ifndef BENCH_HARNESS_PLOT_H
#define BENCH_HARNESS_PLOT_H

#include "bench/harness/measure.h"

struct plot;

/* Exits at once if the file cannot be written. What it holds stays until plot_close(). */
struct plot *plot_open(const char *path, const struct rig *rig);

/* The report is copied. */
void plot_add(struct plot *plot, const struct measure *measure, const struct report *report);

/* Draws, writes and frees the plot, or exits. */
void plot_close(struct plot *plot);

#endif
