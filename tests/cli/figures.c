/* The figures of a run, by measure and name. */
#include "figures.h"

#include "support/shell.h"

json_t *figures_of(const char *line)
{
    json_t *document = json_loads(EXITS(line, 0, ""), JSON_REJECT_DUPLICATES, NULL);
    cr_assert_not_null(document);
    return document;
}

json_t *field(json_t *document, const char *measure, const char *figure, const char *key)
{
    json_t *value = NULL;
    json_unpack(document, "{s{s{s{so}}}}", "measures", measure, figure, key, &value);
    cr_assert_not_null(value, "no %s in %s of %s", key, figure, measure);
    return value;
}

double median(json_t *document, const char *measure, const char *figure)
{
    double value = json_number_value(field(document, measure, figure, "median"));
    cr_assert_gt(value, 0, "%s of %s", figure, measure);
    return value;
}

void check_ratio(json_t *document, const char *measure, const char *ratio, const char *top,
                 const char *bottom)
{
    double due = median(document, measure, top) / median(document, measure, bottom);
    cr_assert_float_eq(median(document, measure, ratio) / due, 1, 1e-3, "%s of %s", ratio, measure);
}
