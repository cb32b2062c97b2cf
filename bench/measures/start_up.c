/* How long a new program waits for its first result, once its kernel is in the cache. */
#include "bench/harness/fresh.h"
#include "bench/harness/measure.h"
#include "bench/harness/workload.h"

enum { BYTES = 4 << 10 };

struct start {
    struct rig rig;
    double open, kernel, offload, close;
};

static double lap(double *since)
{
    double before = *since;
    *since = now();
    return *since - before;
}

static void start_once(void *data)
{
    struct start *start = data;
    struct rig *rig = &start->rig;
    struct workload work = workload_create(BYTES);

    double clock = now();
    rig_open(rig);
    start->open = lap(&clock);
    ferry_kernel *light = light_build(rig->device);
    start->kernel = lap(&clock);
    ferry_buffer buffer;
    must(ferry_alloc(ferry_device_pool(rig->device), BYTES, 0, &buffer));
    light_offload(rig->queue, light, buffer, work.in, work.out, work.items);
    start->offload = lap(&clock);
    must(ferry_free(buffer));
    rig_close(rig);
    start->close = lap(&clock);

    workload_verify(&work, 0, work.items, 1);
    workload_destroy(&work);
}

static void run(const struct rig *rig, struct report *report)
{
    struct figure *open = report_figure(report, "open", UNIT_SECONDS, "ferry_open, and a queue");
    struct figure *kernel = report_figure(report, "kernel", UNIT_SECONDS, "a cached kernel");
    struct figure *offload =
        report_figure(report, "offload", UNIT_SECONDS, "alloc, write, launch and read 4 KiB");
    struct figure *all =
        report_figure(report, "first_result", UNIT_SECONDS, "from ferry_open to the first result");
    struct figure *close = report_figure(report, "close", UNIT_SECONDS, "ferry_close");

    /* The round that is dropped fills the cache. */
    for (int round = WARM_UP; round < rig->rounds; round++) {
        struct start start = {.rig.wanted = rig->wanted};
        fresh_run(start_once, &start, sizeof start);
        figure_record(open, round, start.open);
        figure_record(kernel, round, start.kernel);
        figure_record(offload, round, start.offload);
        figure_record(all, round, start.open + start.kernel + start.offload);
        figure_record(close, round, start.close);
    }
}

const struct measure start_up_measure = {"start-up", "a new process, up to its first result", run};
