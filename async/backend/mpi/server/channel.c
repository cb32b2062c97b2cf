/* Orders go to the queue as they come. One in pieces uses the device's memory from outside the
 * queue, so it waits for all before it, and all after it wait for it. */
#include "async/backend/mpi/server/channel.h"

#include "async/backend/mpi/framing.h"
#include "async/core/scheduler.h"
#include "async/core/wait.h"

#include <stdlib.h>
#include <string.h>

struct twin *twin_create(struct lent *lent, uint32_t lane)
{
    struct twin *twin = malloc(sizeof *twin);
    if (!twin)
        return NULL;
    *twin = (struct twin){lent, lane, .errands = TAILQ_HEAD_INITIALIZER(twin->errands),
                          .spares = TAILQ_HEAD_INITIALIZER(twin->spares)};
    if (queue_create(lent->device, 0, NULL, &twin->queue) == FERRY_OK)
        return twin;
    free(twin);
    return NULL;
}

void twin_destroy(struct twin *twin)
{
    engine_lock();
    queue_wait_until_idle(twin->queue);
    engine_unlock();
    queue_release(twin->queue);
    errands_free(&twin->errands);
    errands_free(&twin->spares);
    free(twin);
}

bool twin_take(struct twin *twin, const struct frame *order)
{
    struct errand *errand = errand_create(&twin->spares, order);
    if (!errand)
        return false;
    if (errand_order(errand)->is_fresh && twin->queue->failed) {
        engine_lock();
        queue_forget_failure(twin->queue);
        engine_unlock();
        twin->has_failed = false;
    }
    TAILQ_INSERT_TAIL(&twin->errands, errand, link);
    if (!twin->next)
        twin->next = errand;
    return true;
}

static bool is_in_pieces(const struct errand *errand)
{
    return errand->verb == ORDER_PUT_PIECES || errand->verb == ORDER_GET_PIECES;
}

static bool run_in_pieces(struct twin *twin, struct errand *errand, bool *news)
{
    if (errand != TAILQ_FIRST(&twin->errands))
        return false;
    if (!twin->in_pieces)
        pieces_begin(&twin->pieces, errand, twin->lent, twin->queue, (int)twin->lane);
    twin->in_pieces = !pieces_step(&twin->pieces, news);
    errand->is_refused = twin->queue->failed;
    return !twin->in_pieces;
}

static bool start_errands(struct twin *twin)
{
    bool news = false;
    for (; twin->next; twin->next = TAILQ_NEXT(twin->next, link), news = true)
        if (!is_in_pieces(twin->next))
            errand_enqueue(twin->next, twin->lent, twin->queue);
        else if (!run_in_pieces(twin, twin->next, &news))
            break;
    return news;
}

/* For an errand that has ended. Its signal is asked only if the queue has failed, which is rare. */
static bool went_wrong(const struct twin *twin, const struct errand *errand)
{
    if (twin->has_failed || errand->is_refused)
        return true;
    if (!twin->queue->failed)
        return false;
    struct failure *failure;
    engine_lock();
    signal_await(errand->done, 0, &failure);
    bool wrong = failure;
    failure_release(failure);
    engine_unlock();
    return wrong;
}

static bool send_bytes(const struct twin *twin, const struct errand *errand)
{
    return wire_put(twin->lent->client, TELL_BYTES, twin->lane, errand->body.items,
                    errand->body.count, NULL, 0);
}

static bool end_errands(struct twin *twin)
{
    bool news = false;
    for (struct errand *errand;
         (errand = TAILQ_FIRST(&twin->errands)) != twin->next && signal_ended(errand->done);
         news = true) {
        twin->has_failed = went_wrong(twin, errand);
        if (errand->verb == ORDER_GET && !twin->has_failed && !send_bytes(twin, errand))
            break;
        twin->succeeded += !twin->has_failed;
        twin->failed += twin->has_failed;
        TAILQ_REMOVE(&twin->errands, errand, link);
        TAILQ_INSERT_HEAD(&twin->spares, errand, link);
    }
    return news;
}

bool twin_advance(struct twin *twin)
{
    bool news = start_errands(twin);
    return end_errands(twin) || news;
}

bool twin_tell(struct twin *twin)
{
    if (twin->succeeded + twin->failed > 0) {
        const struct failure *failure = twin->failed > 0 ? twin->queue->failure : NULL;
        const char *text = failure ? failure->message : "";
        struct progress progress = {twin->succeeded, twin->failed,
                                    failure ? failure->status : FERRY_OK};
        if (!wire_put(twin->lent->client, TELL_PROGRESS, twin->lane, &progress,
                      offsetof(struct progress, text), text, strlen(text) + 1))
            return false;
        twin->succeeded = twin->failed = 0;
    }
    return TAILQ_EMPTY(&twin->errands);
}

ferry_signal twin_awaited(const struct twin *twin)
{
    const struct errand *oldest = TAILQ_FIRST(&twin->errands);
    return twin->in_pieces ? twin->pieces.awaited : oldest ? oldest->done : (ferry_signal){0};
}
