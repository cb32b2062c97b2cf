/* The order of a queue's work: what may start, where it runs, and how a failure spreads.
 *
 * A device runs a queue's work in the order given, so launches are handed over without waiting
 * for earlier ones. Work on the host waits until all before it has ended.
 */
#include "async/core/scheduler.h"

#include "async/core/device.h"
#include "async/core/host_copy.h"
#include "async/core/profile_hooks.h"
#include "pool/base/error.h"

static _Thread_local struct work *current;

struct work *work_current(void)
{
    return current;
}

void work_set_current(struct work *work)
{
    current = work;
}

void queue_resume(ferry_queue *queue)
{
    queue->resumed = !queue->parked;
    if (queue->parked)
        crew_post(&queue->job);
    queue->parked = false;
}

void queue_fail(ferry_queue *queue, struct cause *cause)
{
    if (queue->failure)
        return;
    queue->failure = cause_share(cause);
    queue->failed = true;
    queue_resume(queue);
    engine_defer(&queue->advance);
    if (queue->group)
        queue->group->failed(queue->group, queue);
}

void queue_cancel(ferry_queue *queue, const char *message)
{
    struct cause *cause = cause_new(FERRY_CANCELLED, message);
    engine_catch_up(); /* what has ended keeps its own result */
    queue_fail(queue, cause);
    queue->device->kind->withdraw(queue->device, queue);
    cause_drop(cause);
}

void queue_forget_failure(ferry_queue *queue)
{
    if (queue->device->lost)
        return;
    cause_drop(queue->failure);
    cause_drop(queue->inherited);
    queue->failure = queue->inherited = NULL;
    queue->failed = false;
}

void work_end(struct work *work, struct cause *cause)
{
    ferry_queue *queue = work->queue;
    work->ended = true;
    work->cause = cause_share(cause);
    engine_defer(&queue->advance);
    if (cause) {
        queue_fail(queue, cause);
    } else if (work->kind == WORK_LAUNCH) {
        queue->device->launches++;
    } else if (work->kind == WORK_MOVE) {
        queue->device->bytes_to_device += work->move.traffic.to_device;
        queue->device->bytes_to_host += work->move.traffic.to_host;
    }
}

/* ---- On the host ---- */

static ferry_status perform(struct work *work)
{
    if (work->kind == WORK_MOVE)
        return copy_work(work);
    current = work;
    error_before_callback();
    ferry_status status = work->call.function(work->call.user);
    current = NULL;
    return work->kind == WORK_CALL ? error_after_callback(status, "a function of ferry_call()")
                                   : status;
}

static ferry_status perform_timed(struct work *work)
{
    if (!work->queue->timed)
        return perform(work);
    work->begun_at = clock_now();
    ferry_status status = perform(work);
    work->ended_at = clock_now();
    return status;
}

static ferry_status perform_unlocked(struct work *work)
{
    ferry_queue *queue = work->queue;
    work->begun = true;
    queue->resumed = false;
    engine_unlock();
    ferry_status status = perform_timed(work);
    engine_lock();
    queue->busy += work->ended_at - work->begun_at;
    if (status == FERRY_PENDING && queue->track)
        track_pause(queue->track, work);
    return status;
}

void queue_run_on_host(struct job *job)
{
    ferry_queue *queue = CONTAINER_OF(job, ferry_queue, job);
    struct work *work = TAILQ_FIRST(&queue->works);
    bool too_late = queue->failure && !work->begun;
    ferry_status status = too_late ? FERRY_CANCELLED : perform_unlocked(work);
    if (status == FERRY_PENDING) {
        queue->parked = true;
        if (queue->resumed)
            queue_resume(queue);
        return;
    }

    struct cause *cause = NULL;
    bool same_loss =
        status == FERRY_DEVICE_LOST && queue->failure && queue->failure->status == status;
    if ((status == FERRY_CANCELLED && queue->failure) || same_loss)
        cause = cause_share(queue->failure);
    else if (status != FERRY_OK)
        cause = cause_new(status, ferry_error());
    queue->on_host = false;
    work_end(work, cause);
    cause_drop(cause);
}

static bool start_on_host(ferry_queue *queue, struct work *work)
{
    if (work != TAILQ_FIRST(&queue->works))
        return false;
    const struct traffic *traffic = &work->move.traffic;
    if (work->kind == WORK_MOVE && traffic->bytes <= TINY_MOVE && !traffic->remote) {
        perform_timed(work);
        work_end(work, NULL);
        return true;
    }
    queue->on_host = true;
    queue->job.kind = work->kind == WORK_MOVE ? job_kind_of_copy(traffic->bytes) : work->call.kind;
    crew_post(&queue->job);
    return true;
}

/* ---- In order ---- */

static bool runs_on_device(const struct work *work)
{
    if (work->kind != WORK_MOVE)
        return work->kind == WORK_LAUNCH || work->kind == WORK_NATIVE;
    ferry_device *device = work->queue->device;
    return !(device->memory.features & FERRY_HOST_VISIBLE) &&
           (!device->kind->can_move || device->kind->can_move(device, work));
}

void work_prior_ended(struct waiter *after)
{
    struct work *work = CONTAINER_OF(after, struct work, after);
    if (work->order_only) {
        cause_drop(after->cause);
        after->cause = NULL;
    }
    if (work->queue->track)
        work->ready_at = clock_now();
    if (work->followed)
        work_end(work, after->cause);
    engine_defer(&work->queue->advance);
}

void queue_offer_to_followers(ferry_queue *queue, uint64_t tick, uint64_t unissued)
{
    if (queue->next)
        unissued = min_size(unissued, queue->next->tick);
    for (struct waiter *waiter = waiter_first_from(queue->timeline, tick);
         waiter && waiter->tick < unissued; waiter = waiter_next(waiter))
        if (waiter->fire == work_prior_ended)
            engine_defer(&CONTAINER_OF(waiter, struct work, after)->queue->advance);
}

/* Leaves a wait to the device, if that has all of the work waited for and will get what comes
 * next. Work that it has issued can fail only with the whole device, so nothing runs in vain. */
static bool follow(struct work *wait)
{
    ferry_device *device = wait->queue->device;
    const ferry_queue *other = wait->after.timeline->queue;
    if (!device->kind->follow || wait->kind != WORK_MARK || other->device != device ||
        other->failure || other->on_host || (other->next && other->next->tick <= wait->after.tick))
        return false;
    const struct work *next = wait;
    while (next && next->kind == WORK_MARK)
        next = TAILQ_NEXT(next, link);
    return wait->followed = next && runs_on_device(next) && device->kind->follow(device, wait);
}

/* False if it cannot start yet. */
static bool start(ferry_queue *queue, struct work *work)
{
    if (work->after.timeline && !queue->failure)
        return follow(work);
    /* A device skips what it has not begun of a failed queue, and earlier work must still run. */
    if (work->after.cause && !queue->failure && work != TAILQ_FIRST(&queue->works))
        return false;
    waiter_withdraw(&work->after);
    struct cause *cause = queue->failure ? queue->failure : work->after.cause;
    if (cause || work->kind == WORK_MARK) {
        work_end(work, cause);
        return true;
    }
    return runs_on_device(work) ? device_submit(queue->device, work) : start_on_host(queue, work);
}

/* Ticks are counted in order, so a signal's end means that all before it has ended too. */
static void count_ended(ferry_queue *queue)
{
    struct work *work;
    while ((work = TAILQ_FIRST(&queue->works)) && work->ended) {
        /* A mark may have ended behind a launch that was yet to fail. */
        if (work->cause) {
            cause_drop(queue->inherited);
            queue->inherited = work->cause;
        }
        if (queue->track)
            track_work(queue->track, work, queue->inherited);
        cause_drop(work->after.cause);
        queue->pieces[work->quota]--;
        TAILQ_REMOVE(&queue->works, work, link);
        queue_keep_work(queue, work);
        timeline_advance(queue->timeline, queue->inherited, queue->group);
    }
}

void queue_advance(struct deferred *advance)
{
    ferry_queue *queue = CONTAINER_OF(advance, ferry_queue, advance);
    count_ended(queue);
    while (queue->next && !queue->on_host && start(queue, queue->next)) {
        queue->next = TAILQ_NEXT(queue->next, link);
        count_ended(queue);
    }
    bool stalled = queue->next;
    engine_add_dependents(stalled - queue->stalled);
    queue->stalled = stalled;
}
