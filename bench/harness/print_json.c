/* Results as one JSON document, printed only when all of them are in. */
#include "bench/harness/print.h"

#include "bench/common/command.h"

#include <jansson.h>
#include <stdlib.h>

static json_t *document;

/* jansson passes a NULL value on as a failure of the call that takes it. */
static void put(json_t *object, const char *key, json_t *value)
{
    if (json_object_set_new(object, key, value) != 0)
        exit(command_fail(COMMAND_FAILED, "cannot express \"%s\" in JSON", key));
}

static json_t *figure_json(const struct figure *figure)
{
    static const char *const units[] = {[UNIT_SECONDS] = "seconds",
                                        [UNIT_COUNT] = "count",
                                        [UNIT_RATIO] = "ratio",
                                        [UNIT_BYTES] = "bytes"};
    static const char *const bounds[] = {
        [AT_LEAST] = "at_least", [AT_MOST] = "at_most", [NEVER_OVER] = "never_over"};
    static const char *const verdicts[] = {[VERDICT_MET] = "met",
                                           [VERDICT_MISSED] = "missed",
                                           [VERDICT_NOT_MEASURED] = "not_measured"};

    json_t *json = json_pack("{ss ss}", "label", figure->label, "unit", units[figure->unit]);
    if (figure->bytes > 0)
        put(json, "bytes", json_integer((json_int_t)figure->bytes));
    if (figure->shape.depth > 0) {
        put(json, "chunk_bytes", json_integer((json_int_t)figure->shape.chunk));
        put(json, "depth", json_integer((json_int_t)figure->shape.depth));
    }

    if (figure->count == 0) {
        put(json, "not_measured", json_string(figure->why_not));
    } else {
        json_t *samples = json_array();
        for (int i = 0; i < figure->count; i++)
            json_array_append_new(samples, json_real(figure->samples[i]));
        put(json, "median", json_real(figure->median));
        put(json, "lowest", json_real(figure->lowest));
        put(json, "highest", json_real(figure->highest));
        put(json, "samples", samples);
    }

    if (figure->bound != NO_TARGET) {
        put(json, "target", json_pack("{sf}", bounds[figure->bound], figure->target));
        put(json, "verdict", json_string(verdicts[figure_verdict(figure)]));
    }
    return json;
}

static void begin(const struct rig *rig, const char *targets)
{
    (void)targets;
    document = json_pack("{ss ss ss ss sI si si}", "version", command_version(), "device",
                         rig->name, "cpu", rig->cpu, "copy_path", rig->copy_path, "size",
                         (json_int_t)rig->bytes, "cores", rig->cores, "rounds", rig->rounds);
    put(document, "measures", json_object());
}

static void add(const struct measure *measure, const struct report *report)
{
    json_t *figures = json_object();
    for (size_t i = 0; i < report->count; i++)
        put(figures, report->figures[i].name, figure_json(&report->figures[i]));
    put(json_object_get(document, "measures"), measure->name, figures);
}

static void end(void)
{
    json_dumpf(document, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(9));
    putchar('\n');
    json_decref(document);
}

const struct printer json_printer = {begin, add, end};
