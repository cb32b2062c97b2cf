/* The delay of 4 KiB chunks from a live pipe, through the light kernel, to another pipe. */
#include "bench/harness/dd.h"
#include "bench/harness/measure.h"
#include "bench/harness/workload.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { CHUNK = 4 << 10, CHUNK_ITEMS = CHUNK / sizeof(uint32_t), USUAL_CHUNKS = 200 };

/* Long enough for every thread on the way to fall asleep. */
static const double live_pause = 0.004;

struct delays {
    ferry_pipeline *pipeline; /* NULL: dd */
    double pause;             /* between a chunk's arrival and the next one's start */
    struct figure *median, *p99;
};

static struct delays add_delays(struct report *report, ferry_pipeline *pipeline, double pause,
                                const char *name, const char *label)
{
    char p99[sizeof report->figures->name];
    snprintf(p99, sizeof p99, "%s_p99", name);
    struct delays delays = {.pipeline = pipeline, .pause = pause};
    delays.median = report_figure(report, name, UNIT_SECONDS, "%s: median", label);
    delays.p99 = report_figure(report, p99, UNIT_SECONDS, "%s: 99th percentile", label);
    return delays;
}

static void send_chunks(const struct workload *work, const struct delays *delays, int to, int from,
                        int round)
{
    size_t chunks = work->bytes / CHUNK;
    double *seconds = must_malloc(chunks * sizeof *seconds);
    for (size_t i = 0; i < chunks; i++) {
        if (delays->pause > 0)
            sleep_for(delays->pause);
        double start = now();
        write_all(to, work->in + i * CHUNK_ITEMS, CHUNK);
        read_all(from, work->out + i * CHUNK_ITEMS, CHUNK);
        seconds[i] = now() - start;
    }
    sort_samples(seconds, chunks);
    figure_record(delays->median, round, seconds[(chunks - 1) / 2]);
    figure_record(delays->p99, round, seconds[(chunks * 99 - 1) / 100]);
    free(seconds);
}

/* If a run fails, the read of its next chunk would never end. */
static void exit_on_failure(ferry_status status, void *user)
{
    (void)user;
    must(status);
}

static void take_sample(const struct workload *work, const struct delays *delays, int round)
{
    int in[2], out[2];
    must_pipe(in);
    must_pipe(out);
    pid_t dd = 0;
    ferry_signal done = {0};
    if (delays->pipeline == NULL) {
        dd = dd_start("bs=4K", in[0], out[1]);
        close(out[1]);
    } else {
        must(
            ferry_pipeline_run(delays->pipeline, ferry_from_fd(in[0]), ferry_to_fd(out[1]), &done));
        must(ferry_notify(done, exit_on_failure, NULL));
    }

    send_chunks(work, delays, in[1], out[0], round);

    close(in[1]);
    if (dd != 0) {
        dd_finish(dd);
    } else {
        must(ferry_wait(done, FERRY_FOREVER));
        close(out[1]);
    }
    close(in[0]);
    close(out[0]);
    workload_verify(work, 0, work->items, dd == 0);
}

static void run(const struct rig *rig, struct report *report)
{
    struct workload work = workload_create(rig_scale(rig, USUAL_CHUNKS) * CHUNK);
    ferry_pipeline *pipeline;
    must(light_pipeline_create(rig->device, light_build(rig->device),
                               (struct shape){.chunk = CHUNK}, &pipeline));

    struct delays each[3];
    each[0] = add_delays(report, pipeline, 0, "busy", "with no pauses");
    each[1] = add_delays(report, pipeline, live_pause, "live", "after 4 ms of silence");
    each[2] = add_delays(report, NULL, live_pause, "dd", "dd bs=4K, the same");
    for (int round = WARM_UP; round < rig->rounds; round++)
        for (size_t i = 0; i < sizeof each / sizeof *each; i++)
            take_sample(&work, &each[i], round);

    report_ratio(report, "cost", each[1].median, each[2].median, "ferry / dd, after silence");
    workload_destroy(&work);
}

const struct measure latency_measure = {"latency", "the delay of a 4 KiB chunk from pipe to pipe",
                                        run};
