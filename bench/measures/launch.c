/* The round trip of a launch with 16 arguments, beside the least that any exchange between two
 * processes can cost. */
#include "bench/harness/cache_line.h"
#include "bench/harness/launcher.h"
#include "bench/harness/measure.h"
#include "bench/harness/process_count.h"
#include "bench/harness/syscall_count.h"

#include <sys/param.h>

enum { BYTES_PER_LAUNCH = 8 << 10, LAUNCHES_MIN = 1000 };

struct trial {
    struct launcher launcher;
    size_t launches; /* in a sample */
    struct figure *launch, *line;
};

static struct trial trial_create(const struct rig *rig, struct report *report)
{
    struct trial trial = {.launcher = launcher_create(rig),
                          .launches = MAX(rig->bytes / BYTES_PER_LAUNCH, LAUNCHES_MIN)};
    trial.launch = report_figure(report, "launch", UNIT_SECONDS, "launch and wait");
    trial.line = report_figure(report, "cache_line", UNIT_SECONDS,
                               "a cache line to another process and back");
    if (rig->cores < 2)
        figure_give_up(trial.line, "it takes two cores, and this process may use only one");
    return trial;
}

static void trial_finish(struct trial *trial, struct report *report)
{
    figure_aim(report_ratio(report, "cost_in_cache_lines", trial->launch, trial->line,
                            "launch / cache line"),
               AT_MOST, 8);
    launcher_destroy(&trial->launcher);
}

static void time_cache_line(const struct trial *trial, int round)
{
    if (trial->line->why_not[0] == '\0')
        figure_record(trial->line, round, cache_line_round_trip(trial->launches));
}

static void time_launches(struct trial *trial, int round)
{
    double start = now();
    launcher_wait_for_each(&trial->launcher, trial->launches);
    figure_record(trial->launch, round, (now() - start) / (double)trial->launches);
}

static void run(const struct rig *rig, struct report *report)
{
    struct trial trial = trial_create(rig, report);
    double thousands = (double)trial.launches / 1000;
    struct figure *sleeps =
        report_figure(report, "sleeps", UNIT_COUNT, "sleeps per 1,000 launches, both sides");
    struct figure *calls = report_figure(report, "system_calls", UNIT_COUNT,
                                         "system calls per 1,000 launches, both sides");

    struct syscall_count counter;
    const char *why_not = syscall_count_open(&counter, rig->worker);
    if (why_not != NULL)
        figure_give_up(calls, why_not);

    for (int round = WARM_UP; round < rig->rounds; round++) {
        time_cache_line(&trial, round);

        double sleeps_before = process_count_sleeps(rig->worker);
        double calls_before = syscall_count_read(&counter);
        time_launches(&trial, round);
        figure_record(calls, round, (syscall_count_read(&counter) - calls_before) / thousands);
        figure_record(sleeps, round,
                      (process_count_sleeps(rig->worker) - sleeps_before) / thousands);
        launcher_verify(&trial.launcher);
    }

    /* The target is no system calls while both sides are awake. The allowance covers waking the
     * worker at the start of a batch, and other processes that take a core now and then. */
    figure_aim(calls, AT_MOST, 1);
    syscall_count_close(&counter);
    trial_finish(&trial, report);
}

/* The same timings, without the counts that explain them. */
static void run_overview(const struct rig *rig, struct report *report)
{
    struct trial trial = trial_create(rig, report);
    for (int round = WARM_UP; round < rig->rounds; round++) {
        time_cache_line(&trial, round);
        time_launches(&trial, round);
        launcher_verify(&trial.launcher);
    }
    trial_finish(&trial, report);
}

static const char name[] = "launch", summary[] = "the round trip of a kernel with 16 arguments";
const struct measure launch_measure = {name, summary, run};
const struct measure launch_overview = {name, summary, run_overview};
