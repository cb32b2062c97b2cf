/* What an open device costs while it has nothing to do, once it has run a pipeline. */
#include "bench/harness/measure.h"
#include "bench/harness/process_count.h"
#include "bench/harness/workload.h"

#include <time.h>

enum { USUAL_MILLISECONDS = 1000, STREAM_BYTES = 16 << 20 };

/* This thread is left out, as it is the one that sleeps and counts. */
static double cpu_seconds_of_others(pid_t worker)
{
    struct timespec own;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &own);
    double seconds = process_cpu_seconds(0) - (double)own.tv_sec - (double)own.tv_nsec * 1e-9;
    return seconds + (worker != 0 ? process_cpu_seconds(worker) : 0);
}

static void run(const struct rig *rig, struct report *report)
{
    struct workload work = workload_create(rig->bytes < STREAM_BYTES ? rig->bytes : STREAM_BYTES);
    light_stream(&work, light_pipeline(rig->device));
    workload_destroy(&work);

    double seconds = (double)rig_scale(rig, USUAL_MILLISECONDS) / 1000;
    struct figure *share = report_figure(report, "core_share", UNIT_RATIO, "share of one core");
    struct figure *wake_ups = report_figure(report, "wake_ups", UNIT_COUNT,
                                            "context switches of any thread in %.3g s", seconds);
    for (int round = WARM_UP; round < rig->rounds; round++) {
        double switches_before = process_count_switches_of_others(rig->worker);
        double cpu_before = cpu_seconds_of_others(rig->worker), start = now();
        sleep_for(seconds);
        /* The two clocks are read some microseconds apart, so finer digits would be noise. */
        double used = (cpu_seconds_of_others(rig->worker) - cpu_before) / (now() - start);
        figure_record(share, round, fabs(rint(used * 1e4)) / 1e4);
        figure_record(wake_ups, round,
                      process_count_switches_of_others(rig->worker) - switches_before);
    }
    figure_aim(share, AT_MOST, 0.01);
    figure_aim(wake_ups, NEVER_OVER, 0);
}

const struct measure idle_measure = {"idle", "an open device with nothing to do", run};
