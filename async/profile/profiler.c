/* Opening and closing a device's profiler, and recording the figures of its pools. */
#include "async/profile/profiler.h"

#include "async/os/system.h"
#include "async/profile/counters.h"
#include "pool/base/error.h"

#include <stdlib.h>
#include <string.h>

static ferry_status read_level(int *level)
{
    const char *text = getenv("FERRY_REPORT");
    char *rest = NULL;
    long number = text ? strtol(text, &rest, 10) : 0;
    if (number < 0 || (rest && rest[strspn(rest, " \t\r\n")] != '\0'))
        return fail(FERRY_INVALID,
                    "FERRY_REPORT is \"%s\"; give 1 for a summary, 2 for each piece of work too, "
                    "or 0 for neither",
                    text);
    *level = number > 2 ? 2 : (int)number;
    return FERRY_OK;
}

static ferry_status start_trace(struct profiler *profiler, const char *path, const char *name)
{
    struct label label;
    ferry_status status = label_init(&label, NULL, name, profiler->number);
    if (status == FERRY_OK && (status = trace_open(path, &profiler->trace)) == FERRY_OK)
        trace_name(profiler->trace, profiler->number, 0, &label);
    label_release(&label);
    return status;
}

ferry_status profiler_open(const char *device_name, struct profiler **result)
{
    static atomic_uint devices;
    static const char *const row_names[FIXED_ROWS] = {"to device", "to host", "on device", "native",
                                                      "host calls"};
    const char *path = secure_getenv("FERRY_TRACE");
    bool traced = path && *path;
    int level;
    ferry_status status = read_level(&level);
    if (status == FERRY_OK && traced)
        status = check_path(path);
    if (status != FERRY_OK || (level == 0 && !traced))
        return status;

    struct profiler *profiler = *result = malloc(sizeof *profiler);
    if (!profiler)
        return fail_heap();
    *profiler = (struct profiler){
        .level = level,
        .number = ++devices,
        .opened_at = clock_now(),
        .kernels = STAILQ_HEAD_INITIALIZER(profiler->kernels),
        .pool_stats = STAILQ_HEAD_INITIALIZER(profiler->pool_stats),
    };
    for (size_t i = 0; status == FERRY_OK && i < FIXED_ROWS; i++)
        status = label_init(&profiler->rows[i].label, row_names[i], NULL, 0);
    return status == FERRY_OK && traced ? start_trace(profiler, path, device_name) : status;
}

ferry_status profiler_close(struct profiler *profiler, const ferry_device *device)
{
    if (!profiler)
        return FERRY_OK;
    if (device && profiler->level > 0)
        report_summary(profiler, device);
    ferry_status status = profiler->trace ? trace_close(profiler->trace) : FERRY_OK;

    for (size_t i = 0; i < FIXED_ROWS; i++)
        label_release(&profiler->rows[i].label);
    for (struct report_row *row; (row = STAILQ_FIRST(&profiler->kernels)); free(row)) {
        STAILQ_REMOVE_HEAD(&profiler->kernels, link);
        label_release(&row->label);
    }
    for (struct pool_stats *stats; (stats = STAILQ_FIRST(&profiler->pool_stats)); free(stats)) {
        STAILQ_REMOVE_HEAD(&profiler->pool_stats, link);
        label_release(&stats->label);
    }
    for (struct copied_range *range; (range = SLIST_FIRST(&profiler->copied_ranges)); free(range))
        SLIST_REMOVE_HEAD(&profiler->copied_ranges, link);
    free(profiler);
    return status;
}

static void on_pool_change(const ferry_pool *pool, void *watcher)
{
    struct pool_stats *stats = watcher;
    struct profiler *profiler = stats->profiler;
    stats->late_growths += profiler->steady ? pool->growths - stats->growths : 0;
    stats->growths = pool->growths;
    stats->peak = pool->peak;
    stats->reserved = max_size(stats->reserved, pool->reserved);
    if (profiler->trace)
        trace_pool(profiler->trace, profiler->number, &stats->label, pool->in_use, pool->reserved);
}

bool profiler_reports(const struct profiler *profiler)
{
    return profiler && profiler->level > 0;
}

ferry_status profiler_watch_pool(struct profiler *profiler, ferry_pool *pool, const char *label)
{
    struct pool_stats *stats = calloc(1, sizeof *stats);
    if (!stats)
        return fail_heap();
    ferry_status status = label_init(&stats->label, label, "pool", profiler->pools++);
    if (status != FERRY_OK) {
        label_release(&stats->label);
        free(stats);
        return status;
    }
    stats->profiler = profiler;
    STAILQ_INSERT_TAIL(&profiler->pool_stats, stats, link);
    pool->on_change = on_pool_change;
    pool->on_change_user = stats;
    return FERRY_OK;
}
