/* Results as a table, printed as they come. */
#include "print.h"

#include "size.h"

#include <stdio.h>

#define ROW "  %-46s %9s %9s %9s"

static int tally[VERDICT_NOT_MEASURED + 1]; /* of the figures that have a target */

static void print_figure(const struct figure *figure)
{
    static const char *const bounds[] = {[AT_LEAST] = ">=", [AT_MOST] = "<=", [NEVER_OVER] = "max"};
    enum verdict verdict = figure_verdict(figure);
    enum unit unit = figure->unit;

    if (verdict == VERDICT_NOT_MEASURED)
        printf(ROW, figure->label, "-", "-", "-");
    else
        printf(ROW, figure->label, value_format(figure->median, unit).text,
               value_format(figure->lowest, unit).text, value_format(figure->highest, unit).text);

    if (figure->bound != NO_TARGET) {
        printf("  %3s %-5s %s", bounds[figure->bound], value_format(figure->target, unit).text,
               verdict_name(verdict));
        tally[verdict]++;
    } else if (figure->bytes > 0 && figure->count > 0) {
        printf("   (%s/s)", size_format((double)figure->bytes / figure->median).text);
    }
    putchar('\n');

    if (verdict == VERDICT_NOT_MEASURED)
        printf("      not measured: %s\n", figure->why_not);
}

static void begin(const struct rig *rig, const char *targets)
{
    printf("CPU %s, cores %d, copy path %s.\n", rig->cpu, rig->cores, rig->copy_path);
    printf("Device %s, size %s, rounds %d after a warm-up.\n", rig->name,
           size_format((double)rig->bytes).text, rig->rounds);
    printf("The targets are set for %s.\n\n", targets);
    printf(ROW "   target\n", "", "median", "lowest", "highest");
}

static void add(const struct measure *measure, const struct report *report)
{
    printf("%s: %s\n", measure->name, measure->summary);
    for (size_t i = 0; i < report->count; i++)
        print_figure(&report->figures[i]);
    putchar('\n');
}

static void end(void)
{
    printf("Every output was verified. Targets: %d met, %d missed, %d not measured.\n",
           tally[VERDICT_MET], tally[VERDICT_MISSED], tally[VERDICT_NOT_MEASURED]);
}

const struct printer table_printer = {begin, add, end};
