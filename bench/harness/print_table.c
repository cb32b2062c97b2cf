/* Results as a table, printed as they come. */
#include "bench/harness/print.h"

#include "bench/common/size.h"

#include <stdio.h>
#include <string.h>

#define ROW "  %-46s %9s %9s %9s"

/* What is left of 100 columns for the reason why a figure was not measured. */
enum { SHORT_REASON = 80 };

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
               verdict == VERDICT_NOT_MEASURED ? "-" : verdict_name(verdict));
        tally[verdict]++;
    } else if (figure->bytes > 0 && figure->count > 0) {
        printf("   (%s/s)", size_format((double)figure->bytes / figure->median).text);
    }
    putchar('\n');
}

static void print_reason(const char *why, bool shorten)
{
    static const char more[] = "...";
    if (shorten && strlen(why) > SHORT_REASON)
        printf("      not measured: %.*s%s\n", SHORT_REASON - (int)strlen(more), why, more);
    else
        printf("      not measured: %s\n", why);
}

static void begin(const struct rig *rig, const char *targets)
{
    printf("CPU %s, cores %d, copy path %s.\n", rig->cpu, rig->cores, rig->copy_path);
    printf("Device %s, size %s, rounds %d after a warm-up.\n", rig->name,
           size_format((double)rig->bytes).text, rig->rounds);
    printf("The targets are set for %s.\n\n", targets);
    printf(ROW "   target\n", "", "median", "lowest", "highest");
}

static void print_report(const struct measure *measure, const struct report *report, bool shorten)
{
    printf("%s: %s\n", measure->name, measure->summary);
    for (size_t i = 0; i < report->count; i++) {
        print_figure(&report->figures[i]);
        if (figure_verdict(&report->figures[i]) == VERDICT_NOT_MEASURED)
            print_reason(report->figures[i].why_not, shorten);
    }
    putchar('\n');
}

static void add(const struct measure *measure, const struct report *report)
{
    print_report(measure, report, false);
}

static void add_to_overview(const struct measure *measure, const struct report *report)
{
    print_report(measure, report, true);
}

static void end(void)
{
    printf("Every output was verified. Targets: %d met, %d missed, %d not measured.\n",
           tally[VERDICT_MET], tally[VERDICT_MISSED], tally[VERDICT_NOT_MEASURED]);
}

static void end_overview(void)
{
    end();
    puts("For more: 'ferry bench --all' or 'ferry bench --help'. In a checkout, bench/run is "
         "ferry.");
}

const struct printer table_printer = {begin, add, end};
const struct printer overview_printer = {begin, add_to_overview, end_overview};
