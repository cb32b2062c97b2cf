/* Accepting work into a queue, and the calls whose work names no buffer. */
#include "async/core/submission.h"

#include "async/core/scheduler.h"
#include "async/core/wait.h"
#include "async/core/zero.h"
#include "pool/base/error.h"
#include "pool/pinned_index.h"

#include <stdlib.h>
#include <string.h>

/* ferry_after() takes nothing of the backlog, but has a bound of its own so that memory does. */
#define EXTRA_WAITS 1024

static bool is_full(const ferry_queue *queue, enum quota quota)
{
    size_t spare = quota == QUOTA_WAITS ? EXTRA_WAITS : 0;
    return queue->pieces[quota] >= spare && queue->pieces[quota] - spare >= queue->backlog;
}

static ferry_status wait_for_room(ferry_queue *queue, enum quota quota)
{
    while (is_full(queue, quota)) {
        ferry_signal oldest = {queue->timeline->id, TAILQ_FIRST(&queue->works)->tick};
        ferry_status status = signal_check_wait(oldest);
        if (status != FERRY_OK)
            return status;
        signal_await(oldest, NEVER, NULL);
    }
    return FERRY_OK;
}

ferry_status queue_wait_for_room(ferry_queue *queue)
{
    engine_lock();
    ferry_status status = wait_for_room(queue, QUOTA_WORK);
    engine_unlock();
    return status;
}

void piece_begin_admitted(struct piece *piece, ferry_queue *queue)
{
    *piece = (struct piece){queue, TAILQ_HEAD_INITIALIZER(piece->works), .quota = QUOTA_WORK};
    engine_lock();
}

void piece_begin(struct piece *piece, ferry_queue *queue)
{
    piece_begin_admitted(piece, queue);
    piece->status = wait_for_room(queue, QUOTA_WORK);
}

static void *payload_room(struct work *work, size_t bytes)
{
    if (bytes <= sizeof work->small_payload)
        return work->small_payload;
    if (bytes > work->heap_capacity) {
        work->queue->payload_bytes -= work->heap_capacity;
        free(work->heap_payload);
        work->heap_payload = malloc(bytes);
        work->heap_capacity = work->heap_payload ? bytes : 0;
        work->queue->payload_bytes += work->heap_capacity;
    }
    return work->heap_payload;
}

struct work *piece_add(struct piece *piece, enum work_kind kind, size_t payload_bytes)
{
    if (piece->status != FERRY_OK)
        return NULL;
    struct work *work = queue_spare_work(piece->queue);
    if (work) {
        static struct work blank; /* GCC makes a slow `rep stos` of a memset() of this size */
        memcpy(work, &blank, offsetof(struct work, link));
        work->queue = piece->queue;
        work->kind = kind;
        work->payload = payload_room(work, payload_bytes);
        TAILQ_INSERT_TAIL(&piece->works, work, link);
        if (work->payload)
            return work;
    }
    piece->status = fail_heap();
    return NULL;
}

void piece_add_wait(struct piece *piece, ferry_signal signal, bool order_only)
{
    struct work *work = piece_add(piece, WORK_MARK, 0);
    if (!work)
        return;
    work->prior = signal;
    work->order_only = order_only;
}

struct work *piece_add_moves(struct piece *piece, size_t count)
{
    return piece_add(piece, WORK_MOVE, count * sizeof(struct move));
}

void work_add_move(struct work *work, struct place to, struct place from, size_t bytes)
{
    if (!work || bytes == 0)
        return;
    ((struct move *)work->payload)[work->count++] = (struct move){to, from, bytes};
    traffic_add(&work->move.traffic, to, from, bytes);
}

struct work *piece_add_fill(struct piece *piece, struct place to, size_t bytes, const void *pattern,
                            size_t pattern_bytes)
{
    struct work *work = piece_add(piece, WORK_MOVE, sizeof(struct fill) + pattern_bytes);
    if (!work || bytes == 0)
        return work;
    struct fill *fill = work->payload;
    *fill = (struct fill){to, bytes, pattern_bytes};
    memcpy(fill->pattern, pattern, pattern_bytes);
    work->count = 1;
    work->move.shape = SHAPE_FILL;
    traffic_add(&work->move.traffic, to, to, bytes);
    return work;
}

static void add_function(struct piece *piece, enum work_kind work_kind,
                         ferry_status (*function)(void *user), void *user, enum job_kind kind)
{
    struct work *work = piece_add(piece, work_kind, 0);
    if (!work)
        return;
    work->call.function = function;
    work->call.user = user;
    work->call.kind = kind;
}

void piece_add_step(struct piece *piece, ferry_status (*step)(void *user), void *user,
                    enum job_kind kind)
{
    add_function(piece, WORK_STEP, step, user, kind);
}

/* Expects a use of the pinned buffer at a place, if there is one; or with a tick, notes it. */
static ferry_status use_pinned(struct place place, ferry_signal use)
{
    struct buffer *buffer = place.region || !place.at ? NULL : pinned_find(place.at);
    if (buffer && use.tick > 0)
        buffer_note_use(buffer, use);
    return buffer && use.tick == 0 ? buffer_expect_use(buffer, use.timeline) : FERRY_OK;
}

/* The same for all host memory that a piece names. Its steps are `work` and those after it. */
static ferry_status use_all_pinned(const struct piece *piece, const struct work *work,
                                   ferry_signal use)
{
    bool failed = false;
    for (size_t i = 0; i < COUNT_OF(piece->named); i++)
        failed |= use_pinned((struct place){.at = piece->named[i]}, use) != FERRY_OK;
    for (; work; work = TAILQ_NEXT(work, link)) {
        const struct move *moves = work->payload;
        const struct box *boxes = work->payload;
        for (size_t i = 0;
             work->kind == WORK_MOVE && work->move.shape != SHAPE_FILL && i < work->count; i++) {
            bool is_box = work->move.shape == SHAPE_BOX;
            failed |= use_pinned(is_box ? boxes[i].to.first : moves[i].to, use) != FERRY_OK;
            failed |= use_pinned(is_box ? boxes[i].from.first : moves[i].from, use) != FERRY_OK;
        }
    }
    return failed ? FERRY_NO_MEMORY : FERRY_OK;
}

static ferry_signal accept(struct piece *piece)
{
    ferry_queue *queue = piece->queue;
    struct work *first = TAILQ_FIRST(&piece->works), *work;
    TAILQ_LAST(&piece->works, work_list)->quota = piece->quota;
    TAILQ_FOREACH(work, &piece->works, link) {
        work->tick = ++queue->timeline->issued;
        queue->pieces[work->quota]++;
        if (work->kind == WORK_MOVE && work->count == 0)
            work->kind = WORK_MARK; /* no driver is asked to move nothing */

        /* From now, so that the result is not lost if the signal's device closes first. */
        work->after.fire = work_prior_ended;
        if (work->prior.timeline != 0 || queue->track)
            signal_notify(work->prior, &work->after);
    }
    TAILQ_CONCAT(&queue->works, &piece->works, link);
    if (!queue->next)
        queue->next = first;
    engine_defer(&queue->advance);
    return queue_tail(queue);
}

ferry_status piece_end(struct piece *piece, struct buffer *const *buffers, size_t count,
                       ferry_signal *done)
{
    for (size_t i = 0; i < count; i++)
        if (buffer_is_stale(buffers[i]))
            zero_add_wait(piece, buffers[i]);
    ferry_status status = piece->status;
    for (size_t i = 0; status == FERRY_OK && i < count; i++)
        status = buffer_expect_use(buffers[i], piece->queue->timeline->id);
    const struct work *first = TAILQ_FIRST(&piece->works);
    bool any_pinned = status == FERRY_OK && pinned_lock();
    if (any_pinned)
        status =
            use_all_pinned(piece, first, (ferry_signal){.timeline = piece->queue->timeline->id});
    if (status == FERRY_OK) {
        ferry_signal signal = accept(piece);
        if (any_pinned)
            use_all_pinned(piece, first, signal);
        for (size_t i = 0; i < count; i++)
            buffer_note_use(buffers[i], signal);
        if (done)
            *done = signal;
    } else {
        TAILQ_CONCAT(&piece->queue->spares, &piece->works, link);
    }
    if (any_pinned)
        pinned_unlock();
    engine_unlock();
    return status;
}

ferry_status queue_step(ferry_queue *queue, ferry_signal after, ferry_status (*step)(void *user),
                        void *user, enum job_kind kind, ferry_signal *done)
{
    struct piece piece;
    piece_begin(&piece, queue);
    piece_add_step(&piece, step, user, kind);
    if (piece.status == FERRY_OK)
        TAILQ_FIRST(&piece.works)->prior = after;
    return piece_end(&piece, NULL, 0, done);
}

ferry_status ferry_after(ferry_queue *queue, ferry_signal signal)
{
    ferry_status status = check_given(queue, "the queue");
    if (status != FERRY_OK)
        return status;
    struct piece piece;
    piece_begin_admitted(&piece, queue);
    piece.quota = QUOTA_WAITS;
    piece.status = signal_check(signal);
    if (piece.status == FERRY_OK)
        piece.status = wait_for_room(queue, QUOTA_WAITS);
    piece_add_wait(&piece, signal, false);
    return piece_end(&piece, NULL, 0, NULL);
}

ferry_status ferry_mark(ferry_queue *queue, ferry_signal *done)
{
    ferry_status status = check_given(queue, "the queue");
    if (status == FERRY_OK) {
        struct piece piece;
        piece_begin(&piece, queue);
        piece_add(&piece, WORK_MARK, 0);
        status = piece_end(&piece, NULL, 0, done);
    }
    return signal_refusal(status, done);
}

ferry_status ferry_call(ferry_queue *queue, ferry_status (*function)(void *user), void *user,
                        ferry_signal *done)
{
    ferry_status status = check_given(queue, "the queue");
    if (status == FERRY_OK && !function)
        status = fail(FERRY_INVALID, "the function is NULL");
    if (status == FERRY_OK) {
        struct piece piece;
        piece_begin(&piece, queue);
        add_function(&piece, WORK_CALL, function, user, JOB_CALLBACK);
        status = piece_end(&piece, NULL, 0, done);
    }
    return signal_refusal(status, done);
}
