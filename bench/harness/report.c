/* Reduces samples to a median and a range, and judges them against their targets. */
#include "bench/harness/report.h"

#include "bench/common/command.h"
#include "bench/common/size.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__attribute__((format(printf, 4, 0))) static struct figure *
append(struct report *report, const char *name, enum unit unit, const char *label, va_list values)
{
    if (report->count == FIGURES_MAX)
        exit(command_fail(COMMAND_FAILED, "no room for figure %s; raise FIGURES_MAX", name));
    struct figure *figure = &report->figures[report->count++];
    *figure = (struct figure){.unit = unit};
    snprintf(figure->name, sizeof figure->name, "%s", name);
    vsnprintf(figure->label, sizeof figure->label, label, values);
    return figure;
}

struct figure *report_figure(struct report *report, const char *name, enum unit unit,
                             const char *label, ...)
{
    va_list values;
    va_start(values, label);
    struct figure *figure = append(report, name, unit, label, values);
    va_end(values);
    return figure;
}

struct figure *report_timing(struct report *report, const char *name, size_t bytes,
                             const char *label, ...)
{
    va_list values;
    va_start(values, label);
    struct figure *figure = append(report, name, UNIT_SECONDS, label, values);
    va_end(values);
    figure->bytes = bytes;
    return figure;
}

struct figure *report_stream(struct report *report, const char *name, size_t bytes,
                             struct shape shape, const char *label)
{
    struct figure *figure = report_timing(report, name, bytes, "%s%zu x %s", label, shape.depth,
                                          size_format((double)shape.chunk).text);
    figure->shape = shape;
    return figure;
}

static double ratio_in_unit(enum unit unit, double top, double bottom)
{
    return unit == UNIT_RATIO ? top / bottom : top - bottom;
}

static struct figure *compare(struct figure *result, const struct figure *top,
                              const struct figure *bottom)
{
    if (top->count == 0 || bottom->count == 0) {
        figure_give_up(result, top->count == 0 ? top->why_not : bottom->why_not);
        return result;
    }
    for (int round = 0; round < top->count; round++)
        figure_record(result, round,
                      ratio_in_unit(result->unit, top->samples[round], bottom->samples[round]));
    result->median = ratio_in_unit(result->unit, top->median, bottom->median);
    return result;
}

struct figure *report_ratio(struct report *report, const char *name, const struct figure *top,
                            const struct figure *bottom, const char *label)
{
    return compare(report_figure(report, name, UNIT_RATIO, "%s", label), top, bottom);
}

struct figure *report_excess(struct report *report, const char *name, const struct figure *top,
                             const struct figure *bottom, const char *label)
{
    return compare(report_figure(report, name, UNIT_SECONDS, "%s", label), top, bottom);
}

static int ascending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

void sort_samples(double *samples, size_t count)
{
    qsort(samples, count, sizeof *samples, ascending);
}

void figure_record(struct figure *figure, int round, double sample)
{
    if (round == WARM_UP || figure->why_not[0] != '\0')
        return;
    figure->samples[figure->count++] = sample;

    size_t count = (size_t)figure->count;
    double sorted[ROUNDS_MAX];
    memcpy(sorted, figure->samples, sizeof sorted);
    sort_samples(sorted, count);
    figure->lowest = sorted[0];
    figure->median = (sorted[(count - 1) / 2] + sorted[count / 2]) / 2;
    figure->highest = sorted[count - 1];
}

void figure_give_up(struct figure *figure, const char *why)
{
    figure->count = 0;
    snprintf(figure->why_not, sizeof figure->why_not, "%s", why);
}

void figure_put_on_curve(struct figure *figure, size_t size, const char *name, ...)
{
    va_list values;
    va_start(values, name);
    vsnprintf(figure->curve.name, sizeof figure->curve.name, name, values);
    va_end(values);
    figure->curve.size = size;
}

void figure_aim(struct figure *figure, enum bound bound, double target)
{
    figure->bound = bound;
    figure->target = target;
}

enum verdict figure_verdict(const struct figure *figure)
{
    if (figure->count == 0)
        return VERDICT_NOT_MEASURED;
    switch (figure->bound) {
    case AT_LEAST:
        return figure->median >= figure->target ? VERDICT_MET : VERDICT_MISSED;
    case AT_MOST:
        return figure->median <= figure->target ? VERDICT_MET : VERDICT_MISSED;
    case NEVER_OVER:
        return figure->highest <= figure->target ? VERDICT_MET : VERDICT_MISSED;
    case NO_TARGET:
        break;
    }
    return VERDICT_NONE;
}

const char *verdict_name(enum verdict verdict)
{
    static const char *const names[] = {[VERDICT_MET] = "met",
                                        [VERDICT_MISSED] = "missed",
                                        [VERDICT_NOT_MEASURED] = "not measured"};
    return names[verdict];
}

struct value_text value_format(double value, enum unit unit)
{
    static const char *const times[] = {" s", " ms", " us", " ns"};
    const char *suffix = unit == UNIT_RATIO ? "x" : "";
    if (unit == UNIT_SECONDS) {
        size_t step = 0;
        for (; fabs(value) < 1 && step + 1 < sizeof times / sizeof *times; step++)
            value *= 1000;
        suffix = times[step];
    }

    struct value_text cell;
    if (unit == UNIT_BYTES)
        snprintf(cell.text, sizeof cell.text, "%s", size_format(value).text);
    else if (unit == UNIT_RATIO && value > 1 && value < 1.01)
        snprintf(cell.text, sizeof cell.text, "%.3fx", value);
    else
        snprintf(cell.text, sizeof cell.text, fabs(value) < 100 ? "%.3g%s" : "%.0f%s", value,
                 suffix);
    return cell;
}
