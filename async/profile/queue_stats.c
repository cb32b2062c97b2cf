/* Recording a queue's commands as they are retired. Each command is one event of the trace. Each
 * submission, such as a launch with the copies around it, is counted in one row of the report. */
#include "async/core/device.h"
#include "async/profile/counters.h"
#include "async/profile/profiler.h"
#include "pool/base/error.h"

#include <stdlib.h>

/* Limits on the ranges that are tracked: copying a smaller one is no waste, and those beyond the
 * maximum number are ignored. */
#define MIN_TRACKED_BYTES KIB
#define MAX_TRACKED_RANGES 65536

struct queue_stats {
    struct profiler *profiler;
    struct label label;
    unsigned number;
    uint64_t idle_since; /* when the last command ended, or the signal that the queue waited for */

    /* The totals so far of the submission that is being retired. */
    struct submission_totals {
        struct report_row *row;           /* NULL if it only copies */
        struct report_row *failed_kernel; /* the row of a kernel that did not run to its end */
        struct figures figures;
        uint64_t started_at; /* when the queue became free for it */
        uint64_t on_device;  /* bytes copied within the device */
    } submission;
};

ferry_status queue_stats_create(struct profiler *profiler, const char *label,
                                struct queue_stats **result)
{
    struct queue_stats *stats = *result = calloc(1, sizeof *stats);
    if (!stats)
        return fail_heap();
    stats->profiler = profiler;
    stats->number = ++profiler->queues;
    ferry_status status = label_init(&stats->label, label, "queue", stats->number);
    if (status == FERRY_OK && profiler->trace)
        trace_name(profiler->trace, profiler->number, stats->number, &stats->label);
    return status;
}

void queue_stats_destroy(struct queue_stats *stats)
{
    if (stats)
        label_release(&stats->label);
    free(stats);
}

/* ---- Host ranges that are copied again and again ---- */

static int compare_ranges(const struct copied_range *a, const struct copied_range *b)
{
    return a->host != b->host ? COMPARE((uintptr_t)a->host, (uintptr_t)b->host)
                              : COMPARE(a->bytes, b->bytes);
}

TREE_FUNCTIONS(copied_range_tree, copied_range, by_range, compare_ranges)

static void count_copied_range(struct profiler *profiler, const struct copy *copy)
{
    struct copied_range key = {copy->to.region ? copy->from.at : copy->to.at, .bytes = copy->bytes};
    struct copied_range *range = RB_FIND(copied_range_tree, &profiler->by_range, &key);
    if (!range) {
        if (profiler->copied_range_count == MAX_TRACKED_RANGES || !(range = malloc(sizeof *range)))
            return;
        *range = key;
        RB_INSERT(copied_range_tree, &profiler->by_range, range);
        SLIST_INSERT_HEAD(&profiler->copied_ranges, range, link);
        profiler->copied_range_count++;
    }
    range->to_device += copy->to.region != NULL;
    range->to_host += copy->to.region == NULL;
}

static void count_copied_ranges(struct profiler *profiler, const struct command *command)
{
    const struct copy *copies = command->payload;
    /* Copies that write device addresses into pointers read from the payload itself. They are not
     * the user's ranges, so they are skipped. */
    uintptr_t payload = (uintptr_t)command->payload;
    size_t payload_bytes = command->payload == command->heap_payload ? command->heap_capacity : 0;
    for (size_t i = 0; command->copy.shape == SHAPE_CONTIGUOUS && i < command->count; i++)
        if (copies[i].bytes >= MIN_TRACKED_BYTES &&
            !copies[i].to.region != !copies[i].from.region &&
            (uintptr_t)copies[i].from.at - payload >= payload_bytes)
            count_copied_range(profiler, &copies[i]);
}

/* ---- Commands and submissions ---- */

/* Returns the kernel's row, which it makes on first use. NULL if the host is out of memory. */
static struct report_row *row_of_kernel(struct profiler *profiler, ferry_kernel *kernel)
{
    if (kernel->report_row)
        return kernel->report_row;
    struct report_row *row = calloc(1, sizeof *row);
    if (row && label_init(&row->label, kernel->name, "kernel", 0) == FERRY_OK) {
        STAILQ_INSERT_TAIL(&profiler->kernels, row, link);
        return kernel->report_row = row;
    }
    if (row)
        label_release(&row->label);
    free(row);
    return NULL;
}

static enum fixed_row row_of_copy(uint64_t to_device, uint64_t to_host)
{
    return to_device > 0 ? ROW_TO_DEVICE : to_host > 0 ? ROW_TO_HOST : ROW_ON_DEVICE;
}

static void add_to_trace(const struct queue_stats *stats, const struct label *name,
                         const struct command *command)
{
    const struct profiler *profiler = stats->profiler;
    if (profiler->trace)
        trace_command(profiler->trace, profiler->number, stats->number, name, command->begun_at,
                      command->ended_at,
                      command->kind == COMMAND_COPY ? command->copy.traffic.bytes : 0);
}

void queue_stats_pause(struct queue_stats *stats, const struct command *command)
{
    add_to_trace(stats, &stats->label, command);
}

static void count_command(struct queue_stats *stats, const struct command *command)
{
    struct profiler *profiler = stats->profiler;
    struct submission_totals *submission = &stats->submission;
    const struct traffic *traffic = &command->copy.traffic;
    const struct label *name = &stats->label;
    if (command->kind == COMMAND_LAUNCH) {
        if ((submission->row = row_of_kernel(profiler, command->launch.kernel)))
            name = &submission->row->label;
        submission->figures.device_time += command->ended_at - command->begun_at;
    } else if (command->kind == COMMAND_CALL || command->kind == COMMAND_NATIVE) {
        submission->row =
            &profiler->rows[command->kind == COMMAND_CALL ? ROW_HOST_CALLS : ROW_NATIVE];
        submission->figures.device_time +=
            command->kind == COMMAND_CALL ? 0 : command->ended_at - command->begun_at;
        name = &submission->row->label;
    } else if (command->kind == COMMAND_COPY) {
        name = &profiler->rows[row_of_copy(traffic->to_device, traffic->to_host)].label;
        submission->figures.to_device += traffic->to_device;
        submission->figures.to_host += traffic->to_host;
        submission->on_device += traffic->bytes - traffic->to_device - traffic->to_host;
        if (profiler->level > 0 && !command->queue->copies_slots)
            count_copied_ranges(profiler, command);
    }
    add_to_trace(stats, name, command);

    if (submission->started_at == 0)
        submission->started_at = min_size(stats->idle_since, command->begun_at);
    stats->idle_since = max_size(stats->idle_since, command->ended_at);
    submission->figures.host_time = stats->idle_since - submission->started_at;
}

static void add_figures(struct report_row *row, struct figures figures)
{
    row->figures.count++;
    row->figures.to_device += figures.to_device;
    row->figures.to_host += figures.to_host;
    row->figures.host_time += figures.host_time;
    row->figures.device_time += figures.device_time;
}

/* Counts a submission that only copies. Its time is divided among the directions by their bytes. */
static void count_copies(struct profiler *profiler, const struct submission_totals *submission)
{
    const struct figures *all = &submission->figures;
    const uint64_t bytes[] = {all->to_device, all->to_host, submission->on_device};
    double time_per_byte = (double)all->host_time / (double)(bytes[0] + bytes[1] + bytes[2]);
    for (enum fixed_row row = ROW_TO_DEVICE; row <= ROW_ON_DEVICE; row++)
        if (bytes[row] > 0)
            add_figures(
                &profiler->rows[row],
                (struct figures){.to_device = row == ROW_TO_DEVICE ? bytes[row] : 0,
                                 .to_host = row == ROW_TO_HOST ? bytes[row] : 0,
                                 .host_time = (uint64_t)(time_per_byte * (double)bytes[row])});
}

static void count_submission(struct queue_stats *stats, const struct failure *failure)
{
    struct profiler *profiler = stats->profiler;
    const struct submission_totals *submission = &stats->submission;
    const struct figures *figures = &submission->figures;
    struct report_row *row = submission->row;
    if (row) {
        add_figures(row, *figures);
        if (row->figures.count == LOOP_THRESHOLD && row != &profiler->rows[ROW_HOST_CALLS])
            profiler->steady = true;
    } else if (figures->to_device + figures->to_host + submission->on_device > 0) {
        count_copies(profiler, submission);
        row = &profiler->rows[row_of_copy(figures->to_device, figures->to_host)];
    }
    row = submission->failed_kernel ? submission->failed_kernel : row;
    if (profiler->level >= 2 && row)
        report_submission(&stats->label, row->label.text, figures,
                          failure ? ferry_status_name(failure->status) : NULL);
    stats->submission = (struct submission_totals){0};
}

void queue_stats_add(struct queue_stats *stats, const struct command *command,
                     const struct failure *failure)
{
    stats->idle_since = max_size(stats->idle_since, command->ready_at);
    if (command->begun_at > 0)
        count_command(stats, command);
    else if (command->kind == COMMAND_LAUNCH && stats->profiler->level >= 2 && failure)
        stats->submission.failed_kernel = row_of_kernel(stats->profiler, command->launch.kernel);
    if (command->quota != QUOTA_NONE) /* the last command of its submission */
        count_submission(stats, failure);
}
