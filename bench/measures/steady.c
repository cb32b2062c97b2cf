/* What a pipeline that has run before still asks of the system, over one whole run. */
#include "bench/harness/heap_count.h"
#include "bench/harness/measure.h"
#include "bench/harness/process_count.h"
#include "bench/harness/workload.h"

#include <unistd.h>

/* "Next to no" page faults: memory that is touched for the first time takes 1,000 times more. */
static const double faults_per_page_streamed = 0.001;

static uint64_t device_allocations(const struct rig *rig)
{
    ferry_pool_info info = {.struct_size = sizeof info};
    must(ferry_pool_describe(ferry_device_pool(rig->device), &info));
    return info.device_allocations;
}

static void run(const struct rig *rig, struct report *report)
{
    struct workload work = workload_create(rig->bytes);
    ferry_pipeline *pipeline = light_pipeline(rig->device);

    struct figure *device =
        report_figure(report, "device_allocations", UNIT_COUNT, "device allocations");
    struct figure *heap =
        report_figure(report, "heap_allocations", UNIT_COUNT, "heap allocations in this process");
    struct figure *faults =
        report_figure(report, "page_faults", UNIT_COUNT, "page faults, the worker's included");
    const char *why_not = heap_count_start();
    if (why_not != NULL)
        figure_give_up(heap, why_not);

    for (int round = WARM_UP; round < rig->rounds; round++) {
        /* Reading the faults allocates, so the heap's count is taken innermost. */
        uint64_t device_before = device_allocations(rig);
        double faults_before = process_count_faults(rig->worker);
        uint64_t heap_before = heap_count();
        workload_stream(&work, pipeline);
        figure_record(heap, round, (double)(heap_count() - heap_before));
        figure_record(faults, round, process_count_faults(rig->worker) - faults_before);
        figure_record(device, round, (double)(device_allocations(rig) - device_before));
        workload_verify(&work, 0, work.items, 1);
    }

    figure_aim(device, NEVER_OVER, 0);
    figure_aim(heap, NEVER_OVER, 0);
    figure_aim(faults, AT_MOST,
               floor((double)rig->bytes / getpagesize() * faults_per_page_streamed));
    workload_destroy(&work);
}

const struct measure steady_measure = {"steady", "what one more run of a pipeline costs the system",
                                       run};
