/* Accounting for a queue's work as it ends. Each step is an event of the trace, and each piece
 * of work, such as a launch with the moves around it, is counted in one row of the report. */
#include "async/core/device.h"
#include "async/profile/counters.h"
#include "async/profile/profiler.h"
#include "pool/base/error.h"

#include <stdlib.h>

/* A smaller range is no waste to move, and past this many the rest go unwatched. */
#define LEAST_TRAVELLER KIB
#define MAX_TRAVELLERS 65536

struct queue_stats {
    struct profiler *profiler;
    struct label label;
    unsigned number;
    uint64_t free_at; /* when the last piece ended, or what the queue waited for */

    /* The piece that is ending. */
    struct submission_account {
        struct tally *tally;         /* NULL if it only moves bytes */
        struct tally *failed_kernel; /* one that did not run to its end */
        struct figures figures;
        uint64_t turn, on_device;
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

/* ---- Ranges that move again and again ---- */

static int compare_ranges(const struct traveller *a, const struct traveller *b)
{
    return a->host != b->host ? COMPARE((uintptr_t)a->host, (uintptr_t)b->host)
                              : COMPARE(a->bytes, b->bytes);
}

TREE_FUNCTIONS(travellers, traveller, by_range, compare_ranges)

static void count_traveller(struct profiler *profiler, const struct copy *move)
{
    struct traveller key = {move->to.region ? move->from.at : move->to.at, .bytes = move->bytes};
    struct traveller *range = RB_FIND(travellers, &profiler->by_range, &key);
    if (!range) {
        if (profiler->traveller_count == MAX_TRAVELLERS || !(range = malloc(sizeof *range)))
            return;
        *range = key;
        RB_INSERT(travellers, &profiler->by_range, range);
        SLIST_INSERT_HEAD(&profiler->travellers, range, link);
        profiler->traveller_count++;
    }
    range->to_device += move->to.region != NULL;
    range->to_host += move->to.region == NULL;
}

static void count_travellers(struct profiler *profiler, const struct command *command)
{
    const struct copy *moves = command->payload;
    /* Device addresses for pointers are taken from the payload itself, after the moves. */
    uintptr_t payload = (uintptr_t)command->payload;
    size_t payload_bytes = command->payload == command->heap_payload ? command->heap_capacity : 0;
    for (size_t i = 0; command->copy.shape == SHAPE_CONTIGUOUS && i < command->count; i++)
        if (moves[i].bytes >= LEAST_TRAVELLER && !moves[i].to.region != !moves[i].from.region &&
            (uintptr_t)moves[i].from.at - payload >= payload_bytes)
            count_traveller(profiler, &moves[i]);
}

/* ---- Steps and pieces ---- */

/* NULL if the host is out of memory. */
static struct tally *tally_of(struct profiler *profiler, ferry_kernel *kernel)
{
    if (kernel->tally)
        return kernel->tally;
    struct tally *tally = calloc(1, sizeof *tally);
    if (tally && label_init(&tally->label, kernel->name, "kernel", 0) == FERRY_OK) {
        STAILQ_INSERT_TAIL(&profiler->kernels, tally, link);
        return kernel->tally = tally;
    }
    if (tally)
        label_release(&tally->label);
    free(tally);
    return NULL;
}

static enum row row_of(uint64_t to_device, uint64_t to_host)
{
    return to_device > 0 ? ROW_TO_DEVICE : to_host > 0 ? ROW_TO_HOST : ROW_ON_DEVICE;
}

static void trace_step(const struct queue_stats *stats, const struct label *name,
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
    trace_step(stats, &stats->label, command);
}

static void count_step(struct queue_stats *stats, const struct command *command)
{
    struct profiler *profiler = stats->profiler;
    struct submission_account *submission = &stats->submission;
    const struct traffic *traffic = &command->copy.traffic;
    const struct label *name = &stats->label;
    if (command->kind == COMMAND_LAUNCH) {
        if ((submission->tally = tally_of(profiler, command->launch.kernel)))
            name = &submission->tally->label;
        submission->figures.device_time += command->ended_at - command->begun_at;
    } else if (command->kind == COMMAND_CALL || command->kind == COMMAND_NATIVE) {
        submission->tally =
            &profiler->rows[command->kind == COMMAND_CALL ? ROW_HOST_CALLS : ROW_NATIVE];
        submission->figures.device_time +=
            command->kind == COMMAND_CALL ? 0 : command->ended_at - command->begun_at;
        name = &submission->tally->label;
    } else if (command->kind == COMMAND_COPY) {
        name = &profiler->rows[row_of(traffic->to_device, traffic->to_host)].label;
        submission->figures.to_device += traffic->to_device;
        submission->figures.to_host += traffic->to_host;
        submission->on_device += traffic->bytes - traffic->to_device - traffic->to_host;
        if (profiler->level > 0 && !command->queue->copies_slots)
            count_travellers(profiler, command);
    }
    trace_step(stats, name, command);

    if (submission->turn == 0)
        submission->turn = min_size(stats->free_at, command->begun_at);
    stats->free_at = max_size(stats->free_at, command->ended_at);
    submission->figures.host_time = stats->free_at - submission->turn;
}

static void add_figures(struct tally *tally, struct figures figures)
{
    tally->figures.count++;
    tally->figures.to_device += figures.to_device;
    tally->figures.to_host += figures.to_host;
    tally->figures.host_time += figures.host_time;
    tally->figures.device_time += figures.device_time;
}

/* Moves of several directions share their time by their bytes. */
static void add_moves(struct profiler *profiler, const struct submission_account *submission)
{
    const struct figures *all = &submission->figures;
    const uint64_t bytes[] = {all->to_device, all->to_host, submission->on_device};
    double time_per_byte = (double)all->host_time / (double)(bytes[0] + bytes[1] + bytes[2]);
    for (enum row row = ROW_TO_DEVICE; row <= ROW_ON_DEVICE; row++)
        if (bytes[row] > 0)
            add_figures(
                &profiler->rows[row],
                (struct figures){.to_device = row == ROW_TO_DEVICE ? bytes[row] : 0,
                                 .to_host = row == ROW_TO_HOST ? bytes[row] : 0,
                                 .host_time = (uint64_t)(time_per_byte * (double)bytes[row])});
}

static void count_piece(struct queue_stats *stats, const struct failure *failure)
{
    struct profiler *profiler = stats->profiler;
    const struct submission_account *submission = &stats->submission;
    const struct figures *figures = &submission->figures;
    struct tally *tally = submission->tally;
    if (tally) {
        add_figures(tally, *figures);
        if (tally->figures.count == OFTEN && tally != &profiler->rows[ROW_HOST_CALLS])
            profiler->steady = true;
    } else if (figures->to_device + figures->to_host + submission->on_device > 0) {
        add_moves(profiler, submission);
        tally = &profiler->rows[row_of(figures->to_device, figures->to_host)];
    }
    tally = submission->failed_kernel ? submission->failed_kernel : tally;
    if (profiler->level >= 2 && tally)
        report_piece(&stats->label, tally->label.text, figures,
                     failure ? ferry_status_name(failure->status) : NULL);
    stats->submission = (struct submission_account){0};
}

void queue_stats_add(struct queue_stats *stats, const struct command *command,
                     const struct failure *failure)
{
    stats->free_at = max_size(stats->free_at, command->ready_at);
    if (command->begun_at > 0)
        count_step(stats, command);
    else if (command->kind == COMMAND_LAUNCH && stats->profiler->level >= 2 && failure)
        stats->submission.failed_kernel = tally_of(stats->profiler, command->launch.kernel);
    if (command->quota != QUOTA_NONE) /* the last step of its piece */
        count_piece(stats, failure);
}
