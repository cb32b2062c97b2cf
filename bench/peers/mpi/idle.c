/* What an open device costs both ranks while it has nothing to do, and how long it takes to wake.
 */
#include "bench/harness/process_count.h"
#include "bench/peers/mpi/measures.h"

enum { USUAL_MILLISECONDS = 1000 };

/* On `host` a kernel runs in the server itself, which may be on another machine. */
static const char clocks_source[] = "#include <ferry/kernel.h>\n"
                                    "#include <time.h>\n"
                                    "static double seconds(clockid_t clock)\n"
                                    "{\n"
                                    "    struct timespec time;\n"
                                    "    clock_gettime(clock, &time);\n"
                                    "    return time.tv_sec + time.tv_nsec * 1e-9;\n"
                                    "}\n"
                                    "FERRY_KERNEL void clocks(double *out)\n"
                                    "{\n"
                                    "    out[0] = seconds(CLOCK_PROCESS_CPUTIME_ID);\n"
                                    "    out[1] = seconds(CLOCK_MONOTONIC);\n"
                                    "}\n";

struct clocks {
    double cpu, wall;
};

static struct clocks server_clocks(ferry_queue *queue, ferry_kernel *kernel)
{
    struct clocks clocks = {NAN, NAN};
    must(ferry_launch(queue, kernel, 1, FERRY_ARGS(ferry_out(&clocks, sizeof clocks)), NULL));
    must(ferry_finish(queue));
    return clocks;
}

static struct clocks client_clocks(void)
{
    return (struct clocks){process_cpu_seconds(0), now()};
}

static double core_share(struct clocks before, struct clocks after)
{
    return (after.cpu - before.cpu) / (after.wall - before.wall);
}

static void run(const struct rig *rig, struct report *report)
{
    struct rig remote = remote_open(rig, "mpi:1/host");
    ferry_kernel *kernel;
    must(ferry_kernel_build(remote.device, clocks_source, NULL, &kernel));

    double pause = (double)rig_scale(rig, USUAL_MILLISECONDS) / 1000;
    struct figure *server =
        report_figure(report, "server_core_share", UNIT_RATIO, "share of one core: the server");
    struct figure *client =
        report_figure(report, "client_core_share", UNIT_RATIO, "share of one core: the client");
    struct figure *wake =
        report_figure(report, "wake", UNIT_SECONDS, "a launch and its wait after %.3g s", pause);
    for (int round = WARM_UP; round < rig->rounds; round++) {
        struct clocks there = server_clocks(remote.queue, kernel), here = client_clocks();
        sleep_for(pause);
        struct clocks woken = client_clocks(), later = server_clocks(remote.queue, kernel);
        figure_record(wake, round, now() - woken.wall);
        figure_record(server, round, core_share(there, later));
        figure_record(client, round, core_share(here, woken));
    }
    rig_close(&remote);
}

const struct measure remote_idle_measure = {"idle", "mpi:1/host, open with nothing to do", run};
