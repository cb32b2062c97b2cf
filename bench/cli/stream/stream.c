/* `ferry stream`: the order of events. Whatever can be refused is refused before any input is
 * consumed or the output is touched. */
#include "bench/cli/stream/stream.h"

#include "bench/cli/stream/figures.h"
#include "bench/cli/stream/stage.h"
#include "bench/cli/stream/watch.h"
#include "bench/common/command.h"

#include <signal.h>
#include <stdlib.h>

/* Ends as the signal would have, so that a shell can tell: it stops a loop after Ctrl-C, and says
 * nothing of SIGPIPE. Nothing is closed first, as a kernel may be stuck; workers die with us. */
static _Noreturn void die_by(int number)
{
    signal(number, SIG_DFL);
    raise(number);
    _Exit(128 + number); /* it is blocked */
}

static int run(const struct job *job, const struct stage *stage, struct ends *ends)
{
    int stopped_by;
    ferry_status status = watch_run(stage->pipeline, ends, &stopped_by);
    if (!stopped_by && status == FERRY_IO && ends_reader_left(ends))
        stopped_by = SIGPIPE;

    int code = stopped_by ? COMMAND_FAILED : ends_report(ends);
    if (code == COMMAND_OK)
        code = stage_report(stage, status);
    if (code == COMMAND_OK)
        code = ends_succeed(ends);
    if (job->stats)
        figures_print_stats(stage->pipeline);
    if (stopped_by)
        die_by(stopped_by);
    return code;
}

static int run_on_devices(const struct job *job, struct ends *ends)
{
    struct chain chain;
    struct stage stage = {0};
    int code = chain_open(&chain, job);
    if (code == COMMAND_OK)
        code = ends_open_input(ends, job);
    if (code == COMMAND_OK)
        code = stage_create(&stage, &chain, ends->live);
    if (code == COMMAND_OK)
        code = ends_start(ends, job);
    if (code == COMMAND_OK)
        code = run(job, &stage, ends);

    int closed = chain_close(&chain);
    stage_free(&stage);
    return code != COMMAND_OK ? code : closed;
}

int stream_main(int argc, char **argv)
{
    struct job job;
    job_parse(&job, argc, argv);

    struct ends ends;
    int code = ends_claim(&ends, &job);
    if (code == COMMAND_OK)
        code = run_on_devices(&job, &ends);
    int closed = ends_close(&ends);
    job_free(&job);
    return code != COMMAND_OK ? code : closed;
}
