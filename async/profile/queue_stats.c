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

struct track {
    struct observer *observer;
    struct label label;
    unsigned number;
    uint64_t free_at; /* when the last piece ended, or what the queue waited for */

    /* The piece that is ending. */
    struct piece_account {
        struct tally *tally;         /* NULL if it only moves bytes */
        struct tally *failed_kernel; /* one that did not run to its end */
        struct figures figures;
        uint64_t turn, on_device;
    } piece;
};

ferry_status track_create(struct observer *observer, const char *label, struct track **result)
{
    struct track *track = *result = calloc(1, sizeof *track);
    if (!track)
        return fail_heap();
    track->observer = observer;
    track->number = ++observer->queues;
    ferry_status status = label_init(&track->label, label, "queue", track->number);
    if (status == FERRY_OK && observer->trace)
        trace_name(observer->trace, observer->number, track->number, &track->label);
    return status;
}

void track_destroy(struct track *track)
{
    if (track)
        label_release(&track->label);
    free(track);
}

/* ---- Ranges that move again and again ---- */

static int compare_ranges(const struct traveller *a, const struct traveller *b)
{
    return a->host != b->host ? COMPARE((uintptr_t)a->host, (uintptr_t)b->host)
                              : COMPARE(a->bytes, b->bytes);
}

TREE_FUNCTIONS(travellers, traveller, by_range, compare_ranges)

static void count_traveller(struct observer *observer, const struct move *move)
{
    struct traveller key = {move->to.region ? move->from.at : move->to.at, .bytes = move->bytes};
    struct traveller *range = RB_FIND(travellers, &observer->by_range, &key);
    if (!range) {
        if (observer->traveller_count == MAX_TRAVELLERS || !(range = malloc(sizeof *range)))
            return;
        *range = key;
        RB_INSERT(travellers, &observer->by_range, range);
        SLIST_INSERT_HEAD(&observer->travellers, range, link);
        observer->traveller_count++;
    }
    range->to_device += move->to.region != NULL;
    range->to_host += move->to.region == NULL;
}

static void count_travellers(struct observer *observer, const struct work *work)
{
    const struct move *moves = work->payload;
    /* Device addresses for pointers are taken from the payload itself, after the moves. */
    uintptr_t payload = (uintptr_t)work->payload;
    size_t payload_bytes = work->payload == work->heap_payload ? work->heap_capacity : 0;
    for (size_t i = 0; work->move.shape == SHAPE_MOVE && i < work->count; i++)
        if (moves[i].bytes >= LEAST_TRAVELLER && !moves[i].to.region != !moves[i].from.region &&
            (uintptr_t)moves[i].from.at - payload >= payload_bytes)
            count_traveller(observer, &moves[i]);
}

/* ---- Steps and pieces ---- */

/* NULL if the host is out of memory. */
static struct tally *tally_of(struct observer *observer, ferry_kernel *kernel)
{
    if (kernel->tally)
        return kernel->tally;
    struct tally *tally = calloc(1, sizeof *tally);
    if (tally && label_init(&tally->label, kernel->name, "kernel", 0) == FERRY_OK) {
        STAILQ_INSERT_TAIL(&observer->kernels, tally, link);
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

static void trace_step(const struct track *track, const struct label *name, const struct work *work)
{
    const struct observer *observer = track->observer;
    if (observer->trace)
        trace_work(observer->trace, observer->number, track->number, name, work->begun_at,
                   work->ended_at, work->kind == WORK_MOVE ? work->move.traffic.bytes : 0);
}

void track_pause(struct track *track, const struct work *work)
{
    trace_step(track, &track->label, work);
}

static void count_step(struct track *track, const struct work *work)
{
    struct observer *observer = track->observer;
    struct piece_account *piece = &track->piece;
    const struct traffic *traffic = &work->move.traffic;
    const struct label *name = &track->label;
    if (work->kind == WORK_LAUNCH) {
        if ((piece->tally = tally_of(observer, work->launch.kernel)))
            name = &piece->tally->label;
        piece->figures.device_time += work->ended_at - work->begun_at;
    } else if (work->kind == WORK_CALL || work->kind == WORK_NATIVE) {
        piece->tally = &observer->rows[work->kind == WORK_CALL ? ROW_HOST_CALLS : ROW_NATIVE];
        piece->figures.device_time += work->kind == WORK_CALL ? 0 : work->ended_at - work->begun_at;
        name = &piece->tally->label;
    } else if (work->kind == WORK_MOVE) {
        name = &observer->rows[row_of(traffic->to_device, traffic->to_host)].label;
        piece->figures.to_device += traffic->to_device;
        piece->figures.to_host += traffic->to_host;
        piece->on_device += traffic->bytes - traffic->to_device - traffic->to_host;
        if (observer->level > 0 && !work->queue->ships)
            count_travellers(observer, work);
    }
    trace_step(track, name, work);

    if (piece->turn == 0)
        piece->turn = min_size(track->free_at, work->begun_at);
    track->free_at = max_size(track->free_at, work->ended_at);
    piece->figures.host_time = track->free_at - piece->turn;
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
static void add_moves(struct observer *observer, const struct piece_account *piece)
{
    const struct figures *all = &piece->figures;
    const uint64_t bytes[] = {all->to_device, all->to_host, piece->on_device};
    double time_per_byte = (double)all->host_time / (double)(bytes[0] + bytes[1] + bytes[2]);
    for (enum row row = ROW_TO_DEVICE; row <= ROW_ON_DEVICE; row++)
        if (bytes[row] > 0)
            add_figures(
                &observer->rows[row],
                (struct figures){.to_device = row == ROW_TO_DEVICE ? bytes[row] : 0,
                                 .to_host = row == ROW_TO_HOST ? bytes[row] : 0,
                                 .host_time = (uint64_t)(time_per_byte * (double)bytes[row])});
}

static void count_piece(struct track *track, const struct cause *cause)
{
    struct observer *observer = track->observer;
    const struct piece_account *piece = &track->piece;
    const struct figures *figures = &piece->figures;
    struct tally *tally = piece->tally;
    if (tally) {
        add_figures(tally, *figures);
        if (tally->figures.count == OFTEN && tally != &observer->rows[ROW_HOST_CALLS])
            observer->steady = true;
    } else if (figures->to_device + figures->to_host + piece->on_device > 0) {
        add_moves(observer, piece);
        tally = &observer->rows[row_of(figures->to_device, figures->to_host)];
    }
    tally = piece->failed_kernel ? piece->failed_kernel : tally;
    if (observer->level >= 2 && tally)
        report_piece(&track->label, tally->label.text, figures,
                     cause ? ferry_status_name(cause->status) : NULL);
    track->piece = (struct piece_account){0};
}

void track_work(struct track *track, const struct work *work, const struct cause *cause)
{
    track->free_at = max_size(track->free_at, work->ready_at);
    if (work->begun_at > 0)
        count_step(track, work);
    else if (work->kind == WORK_LAUNCH && track->observer->level >= 2 && cause)
        track->piece.failed_kernel = tally_of(track->observer, work->launch.kernel);
    if (work->quota != QUOTA_NONE) /* the last step of its piece */
        count_piece(track, cause);
}
