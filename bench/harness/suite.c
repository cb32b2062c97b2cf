/* Reads the options, then runs each chosen measure on a device of its own. */
#include "bench/harness/suite.h"

#include "bench/common/command.h"
#include "bench/common/size.h"
#include "bench/harness/fresh.h"
#include "bench/harness/machine.h"
#include "bench/harness/plot.h"
#include "bench/harness/print.h"

#include <argp.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

enum { MIB = 1 << 20, USUAL_ROUNDS = 5 };
enum { OPTION_ALL = 256, OPTION_JSON, OPTION_PLOT, OPTION_REPLAY };

struct request {
    const struct suite *suite;
    struct rig rig;
    const struct printer *printer;
    const char *plot;
    struct replay_file replays[RIG_REPLAYS_MAX];
    uint64_t named; /* a bit for each of the suite's measures; --all sets every bit */
};

static size_t length(const struct measure *const *list)
{
    size_t count = 0;
    while (list != NULL && list[count] != NULL)
        count++;
    return count;
}

/* Counts through both lists of the suite; NULL after the last. */
static const struct measure *measure_at(const struct suite *suite, size_t index)
{
    size_t usual = length(suite->measures);
    if (index < usual)
        return suite->measures[index];
    return suite->on_request != NULL ? suite->on_request[index - usual] : NULL;
}

static const struct argp_option options[] = {
    {"device", 'd', "NAME", 0, "The device to measure", 0},
    {"size", 's', "BYTES", 0,
     "The stream's length, in whole MiB (default: 256M). All other amounts of work follow it", 0},
    {"rounds", 'r', "N", 0, "Samples of each figure, from 1 to 99 (default: 5)", 0},
    {"all", OPTION_ALL, NULL, 0, "Run every measure", 0},
    {"json", OPTION_JSON, NULL, 0, "Print JSON, with every sample, in place of the table", 0},
    {"plot", OPTION_PLOT, "FILE", 0, "Also draw the results, as SVG", 0},
    {"replay", OPTION_REPLAY, "FILE[:RATIO]", 0,
     "Buffers' lifetimes for the measure replay, and a target for its limit. May be repeated", 0},
    {0}};

static size_t parse_size(const char *text, const struct argp_state *state)
{
    size_t bytes = 0;
    const char *problem = size_parse(text, &bytes);
    if (problem != NULL)
        argp_error(state, "--size '%s' %s", text, problem);
    if (bytes == 0 || bytes % MIB != 0 || bytes / MIB > MIB)
        argp_error(state, "--size '%s' is not a whole number of MiB from 1M to 1T", text);
    return bytes;
}

static int parse_rounds(const char *text, const struct argp_state *state)
{
    char *end;
    long rounds = strtol(text, &end, 10);
    if (*end != '\0' || rounds < 1 || rounds > ROUNDS_MAX)
        argp_error(state, "--rounds '%s' is not a number from 1 to %d", text, ROUNDS_MAX);
    return (int)rounds;
}

/* A colon is part of the path unless a number follows it. */
static void parse_replay(char *text, const struct argp_state *state)
{
    struct request *request = state->input;
    struct replay_file file = {.path = command_path(state, text)};
    char *colon = strrchr(text, ':'), *end = NULL;
    double target = colon != NULL ? strtod(colon + 1, &end) : 0;
    if (colon != NULL && end != colon + 1 && *end == '\0') {
        if (!(target >= 1 && target <= RIG_REPLAY_RATIO_MAX))
            argp_error(state, "--replay '%s' has a target that is not from 1 to %d", text,
                       RIG_REPLAY_RATIO_MAX);
        *colon = '\0';
        file.target = target;
    }
    if (request->rig.replay_count == RIG_REPLAYS_MAX)
        argp_error(state, "--replay takes at most %d files", RIG_REPLAYS_MAX);
    else
        request->replays[request->rig.replay_count++] = file;
    request->rig.replays = request->replays;
}

static size_t parse_measure(const char *text, const struct argp_state *state)
{
    const struct request *request = state->input;
    for (size_t i = 0; measure_at(request->suite, i) != NULL; i++)
        if (strcmp(text, measure_at(request->suite, i)->name) == 0)
            return i;
    argp_error(state, "'%s' is not a measure; --help lists them", text);
    return 0;
}

static const char *parse_device(const char *text, const struct argp_state *state)
{
    const char *backend = ((const struct request *)state->input)->suite->backend;
    if (backend != NULL && strncmp(text, backend, strlen(backend)) != 0)
        argp_error(state, "--device '%s' is not %s or %s:N", text, backend, backend);
    return text;
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    struct request *request = state->input;
    switch (key) {
    case 'd':
        request->rig.wanted = parse_device(text, state);
        return 0;
    case 's':
        request->rig.bytes = parse_size(text, state);
        return 0;
    case 'r':
        request->rig.rounds = parse_rounds(text, state);
        return 0;
    case OPTION_ALL:
        request->named = UINT64_MAX;
        return 0;
    case OPTION_JSON:
        request->printer = &json_printer;
        return 0;
    case OPTION_PLOT:
        request->plot = command_path(state, text);
        return 0;
    case OPTION_REPLAY:
        parse_replay(text, state);
        return 0;
    case ARGP_KEY_ARG:
        request->named |= UINT64_C(1) << parse_measure(text, state);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

/* Puts the list of measures before the closing text of --help. argp frees the result. */
static char *list_measures(int key, const char *text, void *input)
{
    const struct request *request = input;
    char *help;
    size_t bytes;
    FILE *out = key == ARGP_KEY_HELP_POST_DOC ? open_memstream(&help, &bytes) : NULL;
    if (out == NULL)
        return (char *)text;

    fputs(request->suite->overview != NULL ? "With no measure named it shows an overview; with "
                                             "--json, --plot or --replay it runs all of these:\n"
                                           : "Measures (all of these, unless some are named):\n",
          out);
    const struct measure *each;
    for (size_t i = 0; (each = measure_at(request->suite, i)) != NULL; i++) {
        if (i == length(request->suite->measures))
            fputs("\nOnly when named, or with --all:\n", out);
        fprintf(out, "  %-14s %s\n", each->name, each->summary);
    }
    fprintf(out, "\n%s", text);
    fclose(out);
    return help;
}

/* A file to replay selects the replay measure, and does not deselect the others. */
static bool is_chosen(const struct request *request, size_t index)
{
    if (measure_at(request->suite, index) == &replay_measure && request->rig.replay_count > 0)
        return true;
    return request->named != 0 ? request->named >> index & 1
                               : index < length(request->suite->measures);
}

/* The overview is for human readers. Output for a script or a plot has every figure. */
static bool wants_overview(const struct request *request)
{
    return request->suite->overview != NULL && request->named == 0 &&
           request->printer == &table_printer && request->plot == NULL &&
           request->rig.replay_count == 0;
}

static void run_measure(struct request *request, const struct measure *measure, struct plot *plot)
{
    struct rig *rig = &request->rig;
    struct report report = {0};
    if (request->suite->measures_open) {
        measure->run(rig, &report);
    } else {
        rig_open(rig);
        measure->run(rig, &report);
        rig_close(rig);
    }

    request->printer->add(measure, &report);
    if (plot != NULL)
        plot_add(plot, measure, &report);
    if (command_flush() != COMMAND_OK)
        exit(COMMAND_IO);
}

static int run_measures(struct request *request)
{
    const struct suite *suite = request->suite;
    bool overview = wants_overview(request);
    if (overview)
        request->printer = &overview_printer;

    struct rig *rig = &request->rig;
    rig_open(rig);
    struct plot *plot = request->plot != NULL ? plot_open(request->plot, rig) : NULL;
    request->printer->begin(rig, suite->targets);
    rig_close(rig);

    if (overview) {
        for (size_t i = 0; suite->overview[i] != NULL; i++)
            run_measure(request, suite->overview[i], plot);
    } else {
        for (size_t i = 0; measure_at(suite, i) != NULL; i++)
            if (is_chosen(request, i))
                run_measure(request, measure_at(suite, i), plot);
    }
    request->printer->end();
    if (plot != NULL)
        plot_close(plot);
    return command_flush();
}

int suite_main(const struct suite *suite, int argc, char **argv)
{
    struct request request = {
        .suite = suite,
        .rig = {.wanted = suite->device != NULL ? suite->device : suite->backend,
                .bytes = RIG_USUAL_BYTES,
                .rounds = USUAL_ROUNDS},
        .printer = &table_printer};
    const struct argp parser = {.options = options,
                                .parser = parse_option,
                                .args_doc = "[MEASURE...]",
                                .doc = suite->doc,
                                .help_filter = list_measures};
    argp_err_exit_status = COMMAND_USAGE;
    if (argp_parse(&parser, argc, argv, 0, NULL, &request) != 0)
        return COMMAND_USAGE;

    /* glibc always maps blocks of 32 MiB or more afresh, but learns to keep smaller ones. Holding
     * its threshold at the initial value makes the baselines mean the same at every --size. */
    mallopt(M_MMAP_THRESHOLD, 128 << 10);

    fresh_start();
    machine_describe(&request.rig);
    int code = run_measures(&request);
    fresh_stop();
    return code;
}
