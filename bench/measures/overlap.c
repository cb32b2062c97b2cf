/* What overlap gains where it can gain most: with a kernel that costs what the copies cost. */
#include "bench/harness/load.h"
#include "bench/harness/measure.h"

static void run(const struct rig *rig, struct report *report)
{
    /* A kernel on every core would leave none for the copies to overlap it. */
    struct rig one_core = {.wanted = rig->wanted, .options.cores = 1};
    rig_open(&one_core);
    struct workload work = workload_create(rig->bytes);
    struct load load = load_create(one_core.device);

    /* The library chooses chunk and depth; the serial pipeline differs in depth alone. */
    struct shape usual = load_usual_shape(&load);
    ferry_pipeline *deep, *serial;
    must(load_pipeline_create(&load, (struct shape){0}, &deep));
    must(load_pipeline_create(&load, (struct shape){usual.chunk, 1}, &serial));
    load_balance(&load, &work, serial);
    double cost = load.cost;

    struct figure *copies = report_timing(report, "copies", rig->bytes, "depth 1, an empty kernel");
    struct figure *in_turn =
        report_timing(report, "depth_1", rig->bytes, "depth 1, %.2f multiply-adds per item", cost);
    struct figure *at_once =
        report_timing(report, "overlapped", rig->bytes, "depth %zu, the same kernel", usual.depth);
    for (int round = WARM_UP; round < rig->rounds; round++) {
        load.cost = 0;
        figure_record(copies, round, load_stream(&load, &work, serial));
        load.cost = cost;
        figure_record(in_turn, round, load_stream(&load, &work, serial));
        figure_record(at_once, round, load_stream(&load, &work, deep));
    }

    report_ratio(report, "balance", in_turn, copies, "depth 1 / empty kernel (2x when balanced)");
    figure_aim(report_ratio(report, "gain", in_turn, at_once, "depth 1 / overlapped"), AT_LEAST,
               1.7);
    rig_close(&one_core);
    workload_destroy(&work);
}

const struct measure overlap_measure = {
    "overlap", "a stream through a kernel that costs what the copies cost", run};
