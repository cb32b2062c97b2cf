/* The light stream beside two processes that never sleep, against its fair share of the cores. */
#include "bench/harness/measure.h"
#include "bench/harness/process_count.h"
#include "bench/harness/workload.h"

#include "bench/common/command.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* The pipeline counts as two threads, one that copies and one that computes, however many it runs.
 * A sample is several streams, as one lasts only a few of the scheduler's turns. */
enum { RIVALS = 2, PIPELINE_THREADS = 2, STREAMS = 4 };

/* How much longer the stream takes if the cores are divided evenly among all of those threads. */
static double fair_slowdown(double cores)
{
    double alone = fmin(cores / PIPELINE_THREADS, 1);
    double beside = fmin(cores / (PIPELINE_THREADS + RIVALS), 1);
    return alone / beside;
}

/* It is stopped when this returns. */
static pid_t start_rival(void)
{
    pid_t parent = getpid(), rival = fork();
    if (rival < 0)
        exit(command_fail(COMMAND_FAILED, "cannot start a busy process: %m"));
    if (rival == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() != parent)
            _exit(0);
        raise(SIGSTOP);
        for (;;)
            continue;
    }
    waitpid(rival, NULL, WUNTRACED);
    return rival;
}

static double time_streams(const struct workload *work, ferry_pipeline *pipeline)
{
    double seconds = 0;
    for (int i = 0; i < STREAMS; i++)
        seconds += light_stream(work, pipeline);
    return seconds / STREAMS;
}

/* Also gives the cores that the rivals had while the streams ran. */
static double time_beside(const struct workload *work, ferry_pipeline *pipeline,
                          const pid_t rivals[RIVALS], double *cores)
{
    double seconds = 0, theirs = 0;
    for (int i = 0; i < RIVALS; i++)
        kill(rivals[i], SIGCONT);
    for (int stream = 0; stream < STREAMS; stream++) {
        for (int i = 0; i < RIVALS; i++)
            theirs -= process_cpu_seconds(rivals[i]);
        seconds += workload_stream(work, pipeline);
        for (int i = 0; i < RIVALS; i++)
            theirs += process_cpu_seconds(rivals[i]);
        workload_verify(work, 0, work->items, 1);
    }
    for (int i = 0; i < RIVALS; i++) {
        kill(rivals[i], SIGSTOP);
        waitpid(rivals[i], NULL, WUNTRACED);
    }
    *cores = theirs / seconds;
    return seconds / STREAMS;
}

static void run(const struct rig *rig, struct report *report)
{
    /* Before the stream exists, or its pages would be copied when they are next written. */
    pid_t rivals[RIVALS];
    for (int i = 0; i < RIVALS; i++)
        rivals[i] = start_rival();
    struct workload work = workload_create(rig->bytes);
    ferry_pipeline *pipeline = light_pipeline(rig->device);

    double slowdown = fair_slowdown(rig->cores);
    struct figure *alone = report_timing(report, "alone", rig->bytes, "alone");
    struct figure *fair = report_timing(report, "fair", rig->bytes,
                                        "at a fair share of the cores: %.3g times that", slowdown);
    struct figure *beside =
        report_timing(report, "beside", rig->bytes, "beside two busy processes");
    struct figure *left =
        report_figure(report, "cores_left", UNIT_COUNT, "cores that those two had meanwhile");
    for (int round = WARM_UP; round < rig->rounds; round++) {
        double cores, seconds = time_streams(&work, pipeline);
        figure_record(alone, round, seconds);
        figure_record(fair, round, seconds * slowdown);
        figure_record(beside, round, time_beside(&work, pipeline, rivals, &cores));
        figure_record(left, round, cores);
    }
    figure_aim(report_ratio(report, "cost", beside, fair, "beside them / at a fair share"), AT_MOST,
               1.5);

    for (int i = 0; i < RIVALS; i++) {
        kill(rivals[i], SIGKILL);
        waitpid(rivals[i], NULL, 0);
    }
    workload_destroy(&work);
}

const struct measure contention_measure = {"contention",
                                           "the light stream beside two busy processes", run};
