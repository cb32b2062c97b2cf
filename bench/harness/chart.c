/* Draws the axes, then each curve with its entry in the legend. */
#include "bench/harness/chart.h"

#include "bench/common/size.h"

#include <math.h>
#include <string.h>

/* In pixels: the frame of the axes within the chart, and the legend under it. */
enum { LEFT = 56, TOP = 32, WIDE = 400, HIGH = 180 };
enum { LEGEND_Y = TOP + HIGH + 38, LEGEND_COLUMNS = 3, LEGEND_WIDE = 150, LEGEND_HIGH = 17 };

enum { RATE_TICKS = 5, LABEL_WIDE = 50 };

struct chart {
    FILE *out;
    const struct report *report;
    struct point corner;
    double least, most; /* log2 of the sizes */
    double rate_step, rate_top;
    int curves, colours;
};

static bool is_drawn(const struct figure *figure)
{
    return figure->curve.size > 0 && figure->count > 0;
}

bool chart_exists(const struct report *report)
{
    for (size_t i = 0; i < report->count; i++)
        if (is_drawn(&report->figures[i]))
            return true;
    return false;
}

static double rate_of(const struct figure *figure)
{
    return (double)figure->bytes / figure->median / (1 << 30);
}

static struct point at(const struct chart *chart, double x, double y)
{
    return (struct point){chart->corner.x + x, chart->corner.y + y};
}

static double x_of(const struct chart *chart, const struct figure *figure)
{
    double span = fmax(chart->most - chart->least, 1);
    return LEFT + WIDE * (log2((double)figure->curve.size) - chart->least) / span;
}

static double y_of(const struct chart *chart, double rate)
{
    return TOP + HIGH * (1 - rate / chart->rate_top);
}

/* The rate's ticks are 1, 2 or 5 times a power of ten. */
static void fit_axes(struct chart *chart)
{
    double fastest = 0;
    chart->least = INFINITY;
    for (size_t i = 0; i < chart->report->count; i++) {
        const struct figure *figure = &chart->report->figures[i];
        if (!is_drawn(figure))
            continue;
        chart->least = fmin(chart->least, log2((double)figure->curve.size));
        chart->most = fmax(chart->most, log2((double)figure->curve.size));
        fastest = fmax(fastest, rate_of(figure));
    }
    double step = fastest / RATE_TICKS, power = pow(10, floor(log10(step)));
    chart->rate_step = power * (step > 5 * power ? 10 : step > 2 * power ? 5 : 2);
    chart->rate_top = chart->rate_step * ceil(fastest / chart->rate_step);
}

/* The sizes rise through a report. Each has a tick, unless the last one's label is in the way. */
static void draw_axes(const struct chart *chart)
{
    for (int tick = 0; tick <= lround(chart->rate_top / chart->rate_step); tick++) {
        double rate = tick * chart->rate_step, y = y_of(chart, rate);
        svg_line(chart->out, "grid", at(chart, LEFT, y), at(chart, LEFT + WIDE, y));
        svg_text(chart->out, "faint end", at(chart, LEFT - 10, y + 4), "%g", rate);
    }
    double last = -INFINITY;
    for (size_t i = 0; i < chart->report->count; i++) {
        const struct figure *figure = &chart->report->figures[i];
        if (!is_drawn(figure) || x_of(chart, figure) < last + LABEL_WIDE)
            continue;
        last = x_of(chart, figure);
        svg_line(chart->out, "grid", at(chart, last, TOP), at(chart, last, TOP + HIGH + 4));
        svg_text(chart->out, "faint middle", at(chart, last, TOP + HIGH + 18), "%s",
                 size_format((double)figure->curve.size).text);
    }
}

/* Draws the curve that begins at `first`. If the last is a single point, it is a ring. */
static void draw_curve(const struct chart *chart, const struct figure *first, int number)
{
    const struct figure *end = chart->report->figures + chart->report->count;
    char style[32];
    snprintf(style, sizeof style, "s%d%s", number % chart->colours,
             number >= chart->colours ? " dashed" : "");

    struct point last = at(chart, x_of(chart, first), y_of(chart, rate_of(first)));
    bool alone = true;
    for (const struct figure *next = first + 1; next < end; next++) {
        if (!is_drawn(next) || strcmp(next->curve.name, first->curve.name) != 0)
            continue;
        struct point point = at(chart, x_of(chart, next), y_of(chart, rate_of(next)));
        svg_line(chart->out, style, last, point);
        svg_circle(chart->out, style, last, 2.5);
        last = point;
        alone = false;
    }

    int row = number / LEGEND_COLUMNS;
    double x = 24 + number % LEGEND_COLUMNS * LEGEND_WIDE, y = LEGEND_Y + row * LEGEND_HIGH;
    if (alone && number == chart->curves - 1) {
        svg_circle(chart->out, "ring", last, 5);
        svg_circle(chart->out, "ring", at(chart, x + 8, y - 4), 5);
    } else {
        svg_circle(chart->out, style, last, 2.5);
        svg_line(chart->out, style, at(chart, x, y - 4), at(chart, x + 16, y - 4));
    }
    svg_text(chart->out, "", at(chart, x + 21, y), "%s", first->curve.name);
}

static bool begins_curve(const struct report *report, const struct figure *figure)
{
    for (const struct figure *earlier = report->figures; earlier < figure; earlier++)
        if (is_drawn(earlier) && strcmp(earlier->curve.name, figure->curve.name) == 0)
            return false;
    return is_drawn(figure);
}

/* If there are more lines than colours, the second half are dashed in the colours of the first. So
 * a direction has one colour for both kinds of memory. A last, single point is no line. */
static void share_colours(struct chart *chart)
{
    const struct report *report = chart->report;
    bool last_is_alone = false;
    for (size_t i = 0; i < report->count; i++) {
        if (!is_drawn(&report->figures[i]))
            continue;
        last_is_alone = begins_curve(report, &report->figures[i]);
        chart->curves += last_is_alone;
    }
    int lines = chart->curves - last_is_alone;
    chart->colours = lines > SVG_COLOURS ? (lines + 1) / 2 : SVG_COLOURS;
}

void chart_draw(FILE *out, struct point corner, const char *title, const struct report *report)
{
    struct chart chart = {.out = out, .report = report, .corner = corner};
    fit_axes(&chart);
    share_colours(&chart);
    svg_text(out, "bold", at(&chart, 16, 16), "%s: GiB/s by %s", title, report->curves_by);
    draw_axes(&chart);
    int number = 0;
    for (size_t i = 0; i < report->count; i++)
        if (begins_curve(report, &report->figures[i]))
            draw_curve(&chart, &report->figures[i], number++);
}
