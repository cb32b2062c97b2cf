/* The forms in which results go to stdout. */
#ifndef BENCH_HARNESS_PRINT_H
#define BENCH_HARNESS_PRINT_H

#include "bench/harness/measure.h"

/* `begin` is called once, `add` as each measure finishes, then `end`. */
struct printer {
    void (*begin)(const struct rig *rig, const char *targets);
    void (*add)(const struct measure *measure, const struct report *report);
    void (*end)(void);
};

extern const struct printer table_printer, json_printer;

/* The table, with no line over 100 columns, and a last line on how to get more. */
extern const struct printer overview_printer;

#endif
