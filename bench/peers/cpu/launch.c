/* Launches of a kernel with 16 arguments: each waited for, the same on one core, and many before
 * one wait. */
#include "bench/common/command.h"
#include "bench/peers/cpu/contest.h"
#include "bench/peers/cpu/measures.h"

#include <sched.h>
#include <stdlib.h>

#define HELPERS(count) "LIBOMP_NUM_HIDDEN_HELPER_THREADS=" #count " "
#define LLVM_SETUPS(job)                                                                           \
    SETUPS({"LLVM nowait, 8 helper threads", job, HELPERS(8)},                                     \
           {"LLVM nowait, 2 helper threads", job, HELPERS(2)},                                     \
           {"LLVM nowait, 2 helper threads that spin", job, HELPERS(2) "OMP_WAIT_POLICY=active"},  \
           {"LLVM nowait, 1 helper thread", job, HELPERS(1)})

/* Binding the thread that submits takes one of the two cores from the workers. */
/* clang-format off */
#define SCHEDULED(job, scheduler)                                                                  \
    {"StarPU, " scheduler ", 2 workers", job, "STARPU_NCPU=2 STARPU_SCHED=" scheduler},            \
    {"StarPU, " scheduler ", 1 worker", job,                                                       \
     "STARPU_NCPU=2 STARPU_MAIN_THREAD_BIND=1 STARPU_SCHED=" scheduler}
/* clang-format on */
#define STARPU_SETUPS(job)                                                                         \
    SETUPS(SCHEDULED(job, "lws"), SCHEDULED(job, "ws"), SCHEDULED(job, "eager"),                   \
           SCHEDULED(job, "prio"))

#define POCL_SETUPS(job)                                                                           \
    SETUPS({"PoCL, a thread per core", job, ""},                                                   \
           {"PoCL, 1 thread", job, "POCL_MAX_PTHREAD_COUNT=1"})

enum { FERRY, LLVM, STARPU, POCL, UNHELPED, SYNCHRONOUS, RUNTIMES };

/* Every runtime does `job`, but for LLVM's synchronous offload, which cannot enqueue. */
static void launch_contest(const struct rig *rig, struct report *report, const char *job,
                           struct figure *figures[RUNTIMES])
{
    struct contender contenders[RUNTIMES] = {
        [FERRY] = {"ferry", "ferry", .setups = SETUPS({"ferry", job, ""})},
        [LLVM] = {"llvm_nowait", "llvm", .setups = LLVM_SETUPS(job)},
        [STARPU] = {"starpu", "starpu", .setups = STARPU_SETUPS(job)},
        [POCL] = {"pocl", "pocl", .setups = POCL_SETUPS(job)},
        [UNHELPED] = {"llvm_no_helper", "llvm",
                      .setups = SETUPS({"LLVM nowait, run by the caller's own thread", job,
                                        "LIBOMP_USE_HIDDEN_HELPER_TASK=0"})},
        [SYNCHRONOUS] = {
            "llvm_synchronous", "llvm",
            .setups = SETUPS({"LLVM synchronous: a call on the same thread", "synchronous", ""})}};
    contest(rig, report, CONTEST_REPEATED, (struct request){0}, contenders, RUNTIMES);
    for (size_t i = 0; i < RUNTIMES; i++)
        figures[i] = contenders[i].figure;
}

static void run_round_trip(const struct rig *rig, struct report *report)
{
    struct figure *of[RUNTIMES];
    launch_contest(rig, report, "round-trip", of);
    figure_aim(
        report_ratio(report, "gain_over_llvm_nowait", of[LLVM], of[FERRY], "LLVM nowait / ferry"),
        AT_LEAST, 4);
    figure_aim(report_ratio(report, "gain_over_starpu", of[STARPU], of[FERRY], "StarPU / ferry"),
               AT_LEAST, 15);
    report_ratio(report, "gain_over_pocl", of[POCL], of[FERRY], "PoCL / ferry");
    report_ratio(report, "gain_over_llvm_no_helper", of[UNHELPED], of[FERRY],
                 "LLVM nowait on the caller's thread / ferry");
    figure_aim(report_ratio(report, "gain_over_llvm_synchronous", of[SYNCHRONOUS], of[FERRY],
                            "LLVM synchronous / ferry"),
               AT_LEAST, 1);
}

/* If any contender is not measured, the fastest is unknown, so the unmeasured one is used. */
static const struct figure *faster(const struct figure *one, const struct figure *other)
{
    if (one->count == 0 || other->count == 0)
        return one->count == 0 ? one : other;
    return one->median <= other->median ? one : other;
}

static void run_back_to_back(const struct rig *rig, struct report *report)
{
    struct figure *of[RUNTIMES];
    launch_contest(rig, report, "back-to-back", of);
    const struct figure *fastest = of[LLVM];
    for (size_t i = LLVM + 1; i < SYNCHRONOUS; i++)
        fastest = faster(fastest, of[i]);
    figure_aim(report_ratio(report, "gain_over_fastest", fastest, of[FERRY],
                            "the fastest peer that enqueues / ferry"),
               AT_LEAST, 5);
    report_ratio(report, "gain_over_llvm_synchronous", of[SYNCHRONOUS], of[FERRY],
                 "LLVM synchronous / ferry");
}

static void set_affinity(const cpu_set_t *cores)
{
    if (sched_setaffinity(0, sizeof *cores, cores) != 0)
        exit(command_fail(COMMAND_FAILED, "cannot choose this thread's cores: %m"));
}

/* The contenders inherit this thread's core, and so do their own threads and children. */
static void run_one_core(const struct rig *rig, struct report *report)
{
    cpu_set_t usual, one;
    int core = sched_getcpu();
    if (core < 0 || sched_getaffinity(0, sizeof usual, &usual) != 0)
        exit(command_fail(COMMAND_FAILED, "cannot tell this thread's cores: %m"));
    CPU_ZERO(&one);
    CPU_SET((size_t)core, &one);

    struct contender contenders[] = {
        {"ferry", "ferry", .setups = SETUPS({"ferry", "round-trip", ""})},
        {"futex", "machine",
         .setups = SETUPS({"a futex to another process and back", "futex", ""})}};
    set_affinity(&one);
    contest(rig, report, CONTEST_REPEATED, (struct request){0}, contenders, 2);
    set_affinity(&usual);
    figure_aim(report_ratio(report, "cost_in_futexes", contenders[0].figure, contenders[1].figure,
                            "ferry / futex"),
               AT_MOST, 2);
}

const struct measure round_trip_measure = {"round-trip", "launch and wait, 16 arguments",
                                           run_round_trip};
const struct measure one_core_measure = {
    "one-core", "launch and wait, with both processes on one core", run_one_core};
const struct measure back_to_back_measure = {"back-to-back", "a launch among 1,000 before one wait",
                                             run_back_to_back};
