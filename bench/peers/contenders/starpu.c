/* StarPU as a contender, with CPU workers alone. The arguments travel in `cl_arg`, so a task has no
 * data handle and no dependency, and the tasks are made once and submitted many times. */
#include "bench/common/command.h"
#include "bench/peers/contenders/tally.h"

#include <errno.h>
#include <starpu.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static struct launch {
    struct starpu_task task;
    struct arguments {
        _Atomic uint64_t *total;
        uint64_t values[TALLY_VALUES];
    } arguments;
} launches[BACK_TO_BACK];

static _Atomic uint64_t total;

/* Several workers may run it at once. */
static void tally(void *buffers[], void *cl_arg)
{
    (void)buffers;
    const struct arguments *arguments = cl_arg;
    uint64_t sum = 0;
    for (uint64_t i = 0; i < TALLY_VALUES; i++)
        sum += (i + 1) * arguments->values[i];
    atomic_fetch_add_explicit(arguments->total, sum, memory_order_relaxed);
}

static void check(int result, const char *call)
{
    if (result != 0)
        exit(command_fail(COMMAND_FAILED, "%s: %s", call, strerror(-result)));
}

static void submit(struct launch *launch, bool and_wait)
{
    tally_next(launch->arguments.values);
    launch->task.synchronous = and_wait;
    launch->task.detach = !and_wait;
    check(starpu_task_submit(&launch->task), "starpu_task_submit");
}

static void wait_for_each(size_t count)
{
    while (count-- > 0)
        submit(launches, true);
}

static void wait_for_all(size_t count)
{
    for (size_t i = 0; i < count; i++)
        submit(&launches[i], false);
    check(starpu_task_wait_for_all(), "starpu_task_wait_for_all");
}

static double round_trip(const struct request *request)
{
    double seconds = repeat(request, wait_for_each, ROUND_TRIPS);
    tally_verify(total);
    return seconds;
}

static double back_to_back(const struct request *request)
{
    double seconds = repeat(request, wait_for_all, BACK_TO_BACK);
    tally_verify(total);
    return seconds;
}

int main(void)
{
    static const struct job jobs[] = {
        {"round-trip", round_trip}, {"back-to-back", back_to_back}, {0}};
    static struct starpu_codelet codelet = {.cpu_funcs = {tally}};

    /* It keeps what it learns of the machine in a folder, which need not be the user's home. */
    setenv("STARPU_HOME", BUILD_DIR, 0);
    setenv("STARPU_SILENT", "1", 0);
    struct starpu_conf conf;
    check(starpu_conf_init(&conf), "starpu_conf_init");
    conf.ncuda = conf.nopencl = 0;
    int result = starpu_init(&conf);
    if (result == -ENODEV)
        exit_unavailable("StarPU has no core left for a worker");
    check(result, "starpu_init");

    for (struct launch *launch = launches; launch < launches + BACK_TO_BACK; launch++) {
        starpu_task_init(&launch->task);
        launch->task.cl = &codelet;
        launch->task.cl_arg = &launch->arguments;
        launch->task.cl_arg_size = sizeof launch->arguments;
        launch->arguments.total = &total;
    }
    int code = serve(jobs);
    starpu_shutdown();
    return code;
}
