/* The round trip of a launch with 16 arguments, beside the least that any exchange between two
 * processes can cost. */
#include "cache_line.h"
#include "launcher.h"
#include "measure.h"
#include "process_count.h"
#include "syscall_count.h"

#include <sys/param.h>

enum { BYTES_PER_LAUNCH = 8 << 10, LAUNCHES_MIN = 1000 };

/* Seconds per launch. */
static double time_launches(struct launcher *launcher, size_t launches)
{
    double start = now();
    launcher_wait_for_each(launcher, launches);
    return (now() - start) / (double)launches;
}

static void run(const struct rig *rig, struct report *report)
{
    struct launcher launcher = launcher_create(rig);
    size_t launches = MAX(rig->bytes / BYTES_PER_LAUNCH, LAUNCHES_MIN);
    double thousands = (double)launches / 1000;

    struct figure *launch = report_figure(report, "launch", UNIT_SECONDS, "launch and wait");
    struct figure *line = report_figure(report, "cache_line", UNIT_SECONDS,
                                        "a cache line to another process and back");
    struct figure *sleeps =
        report_figure(report, "sleeps", UNIT_COUNT, "sleeps per 1,000 launches, both sides");
    struct figure *calls = report_figure(report, "system_calls", UNIT_COUNT,
                                         "system calls per 1,000 launches, both sides");
    if (rig->cores < 2)
        figure_give_up(line, "it takes two cores, and this process may use only one");

    struct syscall_count counter;
    const char *why_not = syscall_count_open(&counter, rig->worker);
    if (why_not != NULL)
        figure_give_up(calls, why_not);

    for (int round = WARM_UP; round < rig->rounds; round++) {
        if (rig->cores >= 2)
            figure_record(line, round, cache_line_round_trip(launches));

        double sleeps_before = process_count_sleeps(rig->worker);
        double calls_before = syscall_count_read(&counter);
        figure_record(launch, round, time_launches(&launcher, launches));
        figure_record(calls, round, (syscall_count_read(&counter) - calls_before) / thousands);
        figure_record(sleeps, round,
                      (process_count_sleeps(rig->worker) - sleeps_before) / thousands);
        launcher_verify(&launcher);
    }

    /* The target is none while both sides are awake. A batch starts by waking the worker, and
     * other processes take a core now and then, which the allowance is for. */
    figure_aim(calls, AT_MOST, 1);
    figure_aim(report_ratio(report, "cost_in_cache_lines", launch, line, "launch / cache line"),
               AT_MOST, 8);
    syscall_count_close(&counter);
    launcher_destroy(&launcher);
}

const struct measure launch_measure = {"launch", "the round trip of a kernel with 16 arguments",
                                       run};
