/* The pipeline against the best that CUDA can do with pinned memory, and against the loop that
 * most programs begin with. */
#include "bench/common/command.h"
#include "bench/common/size.h"
#include "bench/harness/pinned.h"
#include "bench/peers/cuda/measures.h"
#include "bench/peers/race.h"

#include <stdlib.h>

enum { ITERATIONS = 4 };

static void run_pinned(const struct rig *rig, struct report *report)
{
    static const struct rival rival = {2, BY_HAND_DEPTH_MAX, by_hand_prepare, by_hand_stream};
    open_rival(rig);
    struct workload ours;
    void *in = by_hand_pin(rig->bytes), *out = by_hand_pin(rig->bytes);
    if (in == NULL || out == NULL || !pinned_workload(rig->device, rig->bytes, &ours))
        exit(command_fail(COMMAND_FAILED, "cannot pin 4 times %zu bytes; try a smaller --size",
                          rig->bytes));

    struct workload theirs = workload_place(in, out, rig->bytes);
    race(rig, report, &ours, &rival, &theirs, 0.95);
    by_hand_unpin(out);
    by_hand_unpin(in);
    by_hand_close();
}

static double time_loop(const struct workload *work)
{
    double start = now();
    for (size_t first = 0; first < work->items; first += work->items / ITERATIONS)
        by_hand_offload(work->in + first, work->out + first, work->bytes / ITERATIONS);
    double seconds = now() - start;
    workload_verify(work, 0, work->items, 1);
    return seconds;
}

static void run_malloc(const struct rig *rig, struct report *report)
{
    open_rival(rig);
    struct workload work = workload_create(rig->bytes);
    ferry_pipeline *pipeline = light_pipeline(rig->device);

    struct figure *loop =
        report_timing(report, "loop", rig->bytes, "cudaMalloc and cudaFree %s per iteration",
                      size_format((double)rig->bytes / ITERATIONS).text);
    struct figure *ferry =
        report_stream(report, "ferry", rig->bytes, light_shape(pipeline), "ferry, by default, ");
    for (int round = WARM_UP; round < rig->rounds; round++) {
        figure_record(loop, round, time_loop(&work));
        figure_record(ferry, round, light_stream(&work, pipeline));
    }
    figure_aim(report_ratio(report, "gain", loop, ferry, "the loop / ferry"), AT_LEAST, 3);
    workload_destroy(&work);
    by_hand_close();
}

const struct measure pinned_stream_measure = {
    "pinned", "a stream from pinned memory, against three CUDA streams", run_pinned};

const struct measure malloc_stream_measure = {
    "malloc", "a stream from malloc memory, against a plain offload loop", run_malloc};
