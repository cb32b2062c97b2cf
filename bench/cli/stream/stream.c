/* The top level of `ferry stream`. All checks that can refuse the command come before any input is
 * consumed or the output is touched. */
#include "bench/cli/stream/stream.h"

#include "bench/cli/stream/figures.h"
#include "bench/cli/stream/stage.h"
#include "bench/cli/stream/watch.h"
#include "bench/common/command.h"

#include <signal.h>
#include <stdlib.h>

/* Dies of the signal, so that a shell can tell: a shell stops a loop after Ctrl-C, and is silent
 * about SIGPIPE. Nothing is closed first, because a kernel may be stuck. Workers die with this
 * process. */
static _Noreturn void die_by(int number)
{
    signal(number, SIG_DFL);
    raise(number);
    _Exit(128 + number); /* reached if the signal is blocked */
}

static int run(const struct config *config, const struct stage *stage, struct endpoints *endpoints)
{
    int stopped_by;
    ferry_status status = watch_run(stage->pipeline, endpoints, &stopped_by);
    if (!stopped_by && status == FERRY_IO && endpoints_reader_left(endpoints))
        stopped_by = SIGPIPE;

    int code = stopped_by ? COMMAND_FAILED : endpoints_report(endpoints);
    if (code == COMMAND_OK)
        code = stage_report(stage, status);
    if (code == COMMAND_OK)
        code = endpoints_succeed(endpoints);
    if (config->stats)
        figures_print_stats(stage->pipeline);
    if (stopped_by)
        die_by(stopped_by);
    return code;
}

static int run_on_devices(const struct config *config, struct endpoints *endpoints)
{
    struct chain chain;
    struct stage stage = {0};
    int code = chain_open(&chain, config);
    if (code == COMMAND_OK)
        code = endpoints_open_input(endpoints, config);
    if (code == COMMAND_OK)
        code = stage_create(&stage, &chain, endpoints->live);
    if (code == COMMAND_OK)
        code = endpoints_start(endpoints, config);
    if (code == COMMAND_OK)
        code = run(config, &stage, endpoints);

    int closed = chain_close(&chain);
    stage_free(&stage);
    return code != COMMAND_OK ? code : closed;
}

int stream_main(int argc, char **argv)
{
    struct config config;
    config_parse(&config, argc, argv);

    struct endpoints endpoints;
    int code = endpoints_claim(&endpoints, &config);
    if (code == COMMAND_OK)
        code = run_on_devices(&config, &endpoints);
    int closed = endpoints_close(&endpoints);
    config_free(&config);
    return code != COMMAND_OK ? code : closed;
}
