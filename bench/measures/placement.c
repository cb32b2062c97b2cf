/* The light stream with its two arrays at various offsets in their pages. On some CPUs the speed of
 * a copy depends on those offsets, and a program that calls malloc() does not choose them. */
#include "bench/harness/measure.h"
#include "bench/harness/workload.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* In bytes from the start of a page. glibc's malloc() puts a large block at 16. */
static const struct offsets {
    size_t source, sink;
} placements[] = {{0, 0},  {16, 16},   {32, 32},   {64, 64}, {2048, 2048}, {4080, 4080}, {0, 16},
                  {16, 0}, {32, 4080}, {4080, 64}, {4, 4},   {4092, 20},   {0, 2052}};

enum { PLACEMENTS = sizeof placements / sizeof *placements };

struct trial {
    size_t bytes, page;
    char *source, *sink; /* from malloc(), with two pages to spare */
    ferry_pipeline *pipeline;
};

static char *at_offset(const struct trial *trial, char *block, size_t offset)
{
    return block + (trial->page - (uintptr_t)block % trial->page) + offset;
}

static double time_stream(const struct trial *trial, struct offsets offsets)
{
    struct workload work =
        workload_place(at_offset(trial, trial->source, offsets.source),
                       at_offset(trial, trial->sink, offsets.sink), trial->bytes);
    return light_stream(&work, trial->pipeline);
}

static struct figure *add_figure(struct report *report, const char *name, size_t bytes,
                                 struct offsets offsets, const char *label)
{
    return report_timing(report, name, bytes, "%ssource at %zu, sink at %zu", label, offsets.source,
                         offsets.sink);
}

static void run(const struct rig *rig, struct report *report)
{
    size_t page = (size_t)getpagesize();
    struct trial trial = {.bytes = rig->bytes,
                          .page = page,
                          .source = must_malloc(rig->bytes + 2 * page),
                          .sink = must_malloc(rig->bytes + 2 * page),
                          .pipeline = light_pipeline(rig->device)};

    struct figure *figures[PLACEMENTS];
    for (size_t i = 0; i < PLACEMENTS; i++) {
        char name[sizeof report->figures->name];
        snprintf(name, sizeof name, "from_%zu_to_%zu", placements[i].source, placements[i].sink);
        figures[i] = add_figure(report, name, rig->bytes, placements[i], "");
    }
    for (int round = WARM_UP; round < rig->rounds; round++)
        for (size_t i = 0; i < PLACEMENTS; i++)
            figure_record(figures[i], round, time_stream(&trial, placements[i]));

    size_t fastest = 0, slowest = 0;
    for (size_t i = 1; i < PLACEMENTS; i++) {
        if (figures[i]->median < figures[fastest]->median)
            fastest = i;
        if (figures[i]->median > figures[slowest]->median)
            slowest = i;
    }

    /* The extremes of many medians are partly luck, so those two are timed afresh. */
    struct figure *best = add_figure(report, "best", rig->bytes, placements[fastest], "the best, ");
    struct figure *worst =
        add_figure(report, "worst", rig->bytes, placements[slowest], "the worst, ");
    for (int round = WARM_UP; round < rig->rounds; round++) {
        figure_record(best, round, time_stream(&trial, placements[fastest]));
        figure_record(worst, round, time_stream(&trial, placements[slowest]));
    }
    figure_aim(report_ratio(report, "cost", worst, best, "worst / best"), AT_MOST, 1.15);

    free(trial.sink);
    free(trial.source);
}

const struct measure placement_measure = {
    "placement", "the light stream, by the offsets of its arrays in their pages", run};
