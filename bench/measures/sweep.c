/* A stream at each chunk size and depth, and the best of them beside the library's own. */
#include "bench/harness/load.h"
#include "bench/harness/measure.h"

#include <stdio.h>

enum { SMALLEST_CHUNK = 64 << 10, LARGEST_CHUNK = 64 << 20, CHUNK_FACTOR = 4 };

/* The heavy kernel takes this many times the steps of the balanced one. */
enum { HEAVY = 4 };

static const size_t depths[] = {1, 2, 3, 4, 8};

struct sweep {
    const struct rig *rig;
    struct workload work;
    ferry_kernel *light; /* NULL: the kernel is the load's */
    struct load load;
};

static ferry_status create_pipeline(struct sweep *sweep, struct shape shape,
                                    ferry_pipeline **pipeline)
{
    return sweep->light ? light_pipeline_create(sweep->rig->device, sweep->light, shape, pipeline)
                        : load_pipeline_create(&sweep->load, shape, pipeline);
}

static double time_stream(const struct sweep *sweep, const struct workload *work,
                          ferry_pipeline *pipeline)
{
    return sweep->light ? light_stream(work, pipeline) : load_stream(&sweep->load, work, pipeline);
}

/* A shape that the stream is too short to fill would only repeat a shallower one. */
static void add_shapes(const struct rig *rig, struct report *report)
{
    for (size_t chunk = SMALLEST_CHUNK; chunk <= LARGEST_CHUNK; chunk *= CHUNK_FACTOR)
        for (size_t i = 0; i < sizeof depths / sizeof *depths; i++) {
            char name[sizeof report->figures->name];
            snprintf(name, sizeof name, "%zux%zu", depths[i], chunk);
            if (chunk * depths[i] > rig->bytes)
                continue;
            struct shape shape = {chunk, depths[i]};
            figure_put_on_curve(report_stream(report, name, rig->bytes, shape, ""), chunk,
                                "depth %zu", shape.depth);
        }
}

/* A device may not hold all of the pipelines at once, so each sample has a new one, which first
 * takes a chunk through each of its slots. */
static void take_sample(struct sweep *sweep, struct shape asked, struct figure *figure, int round)
{
    ferry_pipeline *pipeline;
    if (!fits(create_pipeline(sweep, asked, &pipeline))) {
        figure_give_up(figure, ferry_error());
        return;
    }

    struct workload start = sweep->work;
    if (figure->shape.chunk * figure->shape.depth < start.bytes)
        start.bytes = figure->shape.chunk * figure->shape.depth;
    start.items = start.bytes / sizeof(uint32_t);
    time_stream(sweep, &start, pipeline);

    if (round != WARM_UP)
        figure_record(figure, round, time_stream(sweep, &sweep->work, pipeline));
    must(ferry_pipeline_destroy(pipeline));
}

static struct shape fastest(const struct report *report)
{
    const struct figure *best = &report->figures[0];
    for (const struct figure *each = best; each < report->figures + report->count; each++)
        if (each->count > 0 && each->median < best->median)
            best = each;
    return best->shape;
}

static void compare_shapes(struct sweep *sweep, struct shape chosen, struct report *report)
{
    const struct rig *rig = sweep->rig;
    report->curves_by = "chunk size";
    add_shapes(rig, report);
    for (int round = WARM_UP; round < rig->rounds; round++)
        for (size_t i = 0; i < report->count; i++)
            take_sample(sweep, report->figures[i].shape, &report->figures[i], round);

    /* The least of many medians is partly luck, so the winner is timed afresh. */
    struct figure *best = report_stream(report, "best", rig->bytes, fastest(report), "the best, ");
    struct figure *usual = report_stream(report, "default", rig->bytes, chosen, "the default, ");
    figure_put_on_curve(usual, chosen.chunk, "default, depth %zu", chosen.depth);
    for (int round = WARM_UP; round < rig->rounds; round++) {
        take_sample(sweep, best->shape, best, round);
        take_sample(sweep, (struct shape){0}, usual, round);
    }
    figure_aim(report_ratio(report, "default_cost", usual, best, "default / best"), AT_MOST, 1.1);
}

static void run_light(const struct rig *rig, struct report *report)
{
    struct sweep sweep = {
        .rig = rig, .work = workload_create(rig->bytes), .light = light_build(rig->device)};
    ferry_pipeline *pipeline;
    must(create_pipeline(&sweep, (struct shape){0}, &pipeline));
    struct shape chosen = light_shape(pipeline);
    must(ferry_pipeline_destroy(pipeline));

    compare_shapes(&sweep, chosen, report);
    workload_destroy(&sweep.work);
}

static void run_loaded(const struct rig *rig, struct report *report, double times_balanced)
{
    struct sweep sweep = {
        .rig = rig, .work = workload_create(rig->bytes), .load = load_create(rig->device)};
    struct shape chosen = load_usual_shape(&sweep.load);
    ferry_pipeline *serial;
    must(create_pipeline(&sweep, (struct shape){chosen.chunk, 1}, &serial));
    load_balance(&sweep.load, &sweep.work, serial);
    must(ferry_pipeline_destroy(serial));
    sweep.load.cost *= times_balanced;

    compare_shapes(&sweep, chosen, report);
    figure_record(report_figure(report, "steps", UNIT_COUNT, "multiply-adds per item"), 0,
                  sweep.load.cost);
    workload_destroy(&sweep.work);
}

static void run_balanced(const struct rig *rig, struct report *report)
{
    run_loaded(rig, report, 1);
}

static void run_heavy(const struct rig *rig, struct report *report)
{
    run_loaded(rig, report, HEAVY);
}

const struct measure sweep_measure = {"sweep", "the light stream at each depth x chunk size",
                                      run_light};
const struct measure sweep_balanced_measure = {
    "sweep-balanced", "a sweep with a kernel that costs what the copies cost", run_balanced};
const struct measure sweep_heavy_measure = {
    "sweep-heavy", "a sweep with a kernel of four times that cost", run_heavy};
