/* The round trip of a launch, against the driver's own. */
#include "bench/peers/cuda/measures.h"

#include <sys/param.h>

enum { BYTES_PER_LAUNCH = 32 << 10, LAUNCHES_MIN = 1000 };

struct trial {
    ferry_queue *queue;
    ferry_kernel *light;
    ferry_buffer item;
    struct workload work; /* of one item, which takes a step at each launch */
    uint32_t launches;
};

/* Both return the seconds per launch. */
static double time_driver(const struct trial *trial)
{
    by_hand_put(*trial->work.in);
    double start = now();
    by_hand_launch(trial->launches);
    double seconds = now() - start;

    *trial->work.out = by_hand_get();
    workload_verify(&trial->work, 0, 1, trial->launches);
    return seconds / trial->launches;
}

static double time_ferry(const struct trial *trial)
{
    const struct workload *work = &trial->work;
    must(ferry_write(trial->queue, trial->item, 0, work->in, work->bytes, NULL));
    must(ferry_finish(trial->queue));
    double start = now();
    for (uint32_t i = 0; i < trial->launches; i++) {
        must(light_launch(trial->queue, trial->light, ferry_at(trial->item, 0), 1));
        must(ferry_finish(trial->queue));
    }
    double seconds = now() - start;

    must(ferry_read(trial->queue, work->out, trial->item, 0, work->bytes, NULL));
    must(ferry_finish(trial->queue));
    workload_verify(work, 0, 1, trial->launches);
    return seconds / trial->launches;
}

static void run(const struct rig *rig, struct report *report)
{
    open_rival(rig);
    struct trial trial = {.queue = rig->queue,
                          .light = light_build(rig->device),
                          .work = workload_create(sizeof(uint32_t)),
                          .launches = (uint32_t)MAX(rig->bytes / BYTES_PER_LAUNCH, LAUNCHES_MIN)};
    must(ferry_alloc(ferry_device_pool(rig->device), trial.work.bytes, 0, &trial.item));

    struct figure *driver =
        report_figure(report, "driver", UNIT_SECONDS, "cuLaunchKernel and cuStreamSynchronize");
    struct figure *ferry =
        report_figure(report, "ferry", UNIT_SECONDS, "ferry_launch and ferry_finish");
    for (int round = WARM_UP; round < rig->rounds; round++) {
        figure_record(driver, round, time_driver(&trial));
        figure_record(ferry, round, time_ferry(&trial));
    }
    figure_aim(report_excess(report, "excess", ferry, driver, "ferry - the driver"), AT_MOST, 1e-6);
    workload_destroy(&trial.work);
    by_hand_close();
}

const struct measure driver_launch_measure = {
    "launch", "a launch and its wait, against the driver's own", run};
