/* The few shapes of SVG that a plot is made of. `style` is a list of the classes in svg.c. */
#ifndef BENCH_HARNESS_SVG_H
#define BENCH_HARNESS_SVG_H

#include <stdio.h>

/* The classes s0 to s4 are colours for the lines of a chart. */
enum { SVG_COLOURS = 5 };

struct point {
    double x, y;
};

void svg_begin(FILE *out, struct point size, const char *title);
void svg_end(FILE *out);

void svg_line(FILE *out, const char *style, struct point from, struct point to);
void svg_circle(FILE *out, const char *style, struct point centre, double radius);

/* What `format` makes is shown as it is, and never taken for markup. */
void svg_text(FILE *out, const char *style, struct point at, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

#endif
