/* A launch and its wait against a ping-pong, and launches back to back against one-way messages. */
#include "bench/peers/mpi/bare.h"
#include "bench/peers/mpi/measures.h"

#include <sys/param.h>

enum { USUAL_LAUNCHES = 4000, LEAST_LAUNCHES = 50, WARM_UP_SHARE = 10 };

struct trial {
    struct workload work; /* of one item, which takes a step at each launch */
    uint32_t launches;
    int round;
};

struct timings {
    struct figure *waited, *back_to_back;
};

struct target {
    ferry_queue *queue;
    ferry_kernel *light;
    ferry_buffer item;
};

/* Returns the seconds per launch. */
static double time_launches(const struct target *on, const struct workload *work, uint32_t launches,
                            bool waits)
{
    must(ferry_write(on->queue, on->item, 0, work->in, work->bytes, NULL));
    must(ferry_finish(on->queue));
    double start = now();
    for (uint32_t i = 1; i <= launches; i++) {
        must(light_launch(on->queue, on->light, ferry_at(on->item, 0), 1));
        if (waits || i == launches)
            must(ferry_finish(on->queue));
    }
    double seconds = now() - start;

    must(ferry_read(on->queue, work->out, on->item, 0, work->bytes, NULL));
    must(ferry_finish(on->queue));
    workload_verify(work, 0, 1, launches);
    return seconds / launches;
}

static void sample_ferry(const struct rig *rig, const char *name, const struct trial *trial,
                         struct timings timings)
{
    const struct workload *work = &trial->work;
    struct rig remote = remote_open(rig, name);
    struct target on = {.queue = remote.queue, .light = light_build(remote.device)};
    must(ferry_alloc(ferry_device_pool(remote.device), work->bytes, 0, &on.item));

    time_launches(&on, work, trial->launches / WARM_UP_SHARE, true);
    figure_record(timings.waited, trial->round, time_launches(&on, work, trial->launches, true));
    figure_record(timings.back_to_back, trial->round,
                  time_launches(&on, work, trial->launches, false));
    rig_close(&remote);
}

static void sample_bare(const struct trial *trial, struct timings timings)
{
    const struct workload *work = &trial->work;
    bare_ping_pong(work, trial->launches / WARM_UP_SHARE);
    figure_record(timings.waited, trial->round, bare_ping_pong(work, trial->launches));
    figure_record(timings.back_to_back, trial->round, bare_one_way(work, trial->launches));
}

static void run(const struct rig *rig, struct report *report)
{
    struct trial trial = {.work = workload_create(sizeof(uint32_t)),
                          .launches = (uint32_t)rig_scale(rig, USUAL_LAUNCHES)};
    trial.launches = MAX(trial.launches, LEAST_LAUNCHES);

    struct timings bare, ferry, process;
    bare.waited = report_figure(report, "ping_pong", UNIT_SECONDS, "a bare ping-pong");
    ferry.waited = report_figure(report, "ferry", UNIT_SECONDS, "launch and wait: %s", rig->wanted);
    process.waited =
        report_figure(report, "process", UNIT_SECONDS, "launch and wait: " USUAL_DEVICE);
    bare.back_to_back = report_figure(report, "one_way", UNIT_SECONDS, "back to back: MPI_Send");
    ferry.back_to_back =
        report_figure(report, "back_to_back", UNIT_SECONDS, "back to back: %s", rig->wanted);
    process.back_to_back =
        report_figure(report, "process_back_to_back", UNIT_SECONDS, "back to back: " USUAL_DEVICE);
    for (trial.round = WARM_UP; trial.round < rig->rounds; trial.round++) {
        sample_bare(&trial, bare);
        sample_ferry(rig, rig->wanted, &trial, ferry);
        sample_ferry(rig, USUAL_DEVICE, &trial, process);
    }
    workload_destroy(&trial.work);

    figure_aim(
        report_ratio(report, "cost", ferry.waited, bare.waited, "launch and wait / ping-pong"),
        AT_MOST, 2);
    report_ratio(report, "process_cost", process.waited, bare.waited, "the same on process");
    report_ratio(report, "back_to_back_cost", ferry.back_to_back, bare.back_to_back,
                 "back to back: ferry / MPI_Send");
}

const struct measure remote_launch_measure = {
    "launch", "a launch and its wait, against a ping-pong; and back to back", run};
