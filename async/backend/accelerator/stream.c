/* The way of work through a stream: pending, issued to the driver, and landed. */
#include "async/backend/accelerator/stream.h"

#include "async/core/scheduler.h"
#include "pool/base/error.h"

#include <stdlib.h>

static struct flight *flight_take(struct accelerator *owner)
{
    struct flight *flight = TAILQ_FIRST(&owner->spare_flights);
    if (flight)
        TAILQ_REMOVE(&owner->spare_flights, flight, link);
    else if (!(flight = calloc(1, sizeof *flight)))
        return NULL;
    *flight = (struct flight){.references = 1, .event = flight->event};
    return flight;
}

static void flight_drop(struct accelerator *owner, struct flight *flight)
{
    if (flight && --flight->references == 0)
        TAILQ_INSERT_HEAD(&owner->spare_flights, flight, link);
}

/* The cause of this thread's last failure. It loses the device if it is `fatal`. */
static struct failure *failure_of(struct stream *stream, ferry_status status, bool fatal)
{
    ferry_device *device = &stream->owner->device;
    if (status == FERRY_OK)
        return NULL;
    if (status == FERRY_CANCELLED && stream->queue->failure)
        return failure_retain(stream->queue->failure);
    if (!fatal)
        return failure_new(status, ferry_error());
    accelerator_lose(stream->owner);
    return failure_retain(device->lost);
}

/* ---- Landing ---- */

static void account(struct stream *stream, const struct flight *flight)
{
    uint64_t start = max_size(flight->issued_at, stream->landed_at);
    stream->landed_at = clock_now();
    if (!flight->command || flight->failure)
        return;
    flight->command->begun_at = start;
    flight->command->ended_at = stream->landed_at;
    stream->queue->busy += stream->landed_at - start;
}

static bool is_move(const struct flight *flight, bool no_waiters)
{
    return flight->command && flight->command->kind == COMMAND_COPY &&
           flight->command->copy.no_waiters == no_waiters;
}

/* Each wake-up of the lander takes a core from a device that computes on the host's. So it sleeps
 * through the flights of a pipeline's chunk: its fills, an upload, a wait, a launch and a download.
 */
static const struct flight *last_of_chunk(const struct stream *stream, const struct flight *first)
{
    if (!is_move(first, true) || stream->queue->stats)
        return first;
    const struct flight *last = first, *next;
    for (; (next = TAILQ_NEXT(last, link)) && next->issued_at > 0; last = next)
        if (last->command && !is_move(last, true)) /* the stage's: held up by a copy at most */
            return last->command->kind == COMMAND_LAUNCH && is_move(next, false) ? next : last;
    return last;
}

static void land(struct job *lander)
{
    struct stream *stream = CONTAINER_OF(lander, struct stream, lander);
    struct accelerator *owner = stream->owner;
    for (struct flight *flight; (flight = TAILQ_FIRST(&stream->flying));) {
        if (flight->issued_at > 0) {
            const struct flight *last = last_of_chunk(stream, flight);
            engine_unlock();
            if (last != flight) /* a failure is found in its turn */
                owner->driver->event_wait(owner, last->event);
            ferry_status status = owner->driver->event_wait(owner, flight->event);
            if (status != FERRY_OK) /* it may be only the wait that failed */
                owner->driver->finish(owner, stream->handle);
            engine_lock();
            if (status != FERRY_OK) {
                failure_release(flight->failure);
                flight->failure = failure_of(stream, status, true);
            }
        }
        if (stream->queue->timed)
            account(stream, flight);
        TAILQ_REMOVE(&stream->flying, flight, link);
        stream->hazards -= flight->is_hazard;
        if (flight->command)
            command_end(flight->command, flight->failure);
        failure_release(flight->failure);
        flight_drop(owner, flight);
        event_set(&stream->changed);
    }
    stream->landing = false;
}

/* ---- Issuing ---- */

ferry_status stream_take_turn(struct stream *stream, bool all)
{
    if (!stream->queue)
        return FERRY_OK;
    engine_lock();
    while (!stream->queue->failure && (all ? !TAILQ_EMPTY(&stream->flying) : stream->hazards > 0)) {
        stream->changed.happened = false;
        thread_pool_will_wait();
        event_wait(&stream->changed, NEVER);
    }
    bool failed = stream->queue->failure;
    engine_unlock();
    return failed ? fail_plainly(FERRY_CANCELLED, "the queue has failed") : FERRY_OK;
}

/* Drops the lock meanwhile. */
static void issue_one(struct stream *stream, struct flight *flight)
{
    struct accelerator *owner = stream->owner;
    engine_unlock();
    uint64_t start = clock_now();
    ferry_status status = stream_open(stream);
    bool opened = status == FERRY_OK;
    if (opened)
        status = flight->command
                     ? stream_issue(stream, flight->command, &flight->is_hazard)
                     : owner->driver->follow(owner, stream->handle, flight->followed->event);
    if (status != FERRY_OK) {
        /* A function of the user's may return any status. */
        bool native = flight->command && flight->command->kind == COMMAND_NATIVE;
        engine_lock();
        flight->failure =
            failure_of(stream, status,
                       status == FERRY_DEVICE_LOST && !native && !stream->staging.foreign_failure);
        queue_fail(stream->queue, flight->failure);
        engine_unlock();
    }
    /* Even after a failure, since a part of the work may be under way. */
    status = opened ? owner->driver->record(owner, stream->handle, &flight->event) : FERRY_OK;
    if (status != FERRY_OK)
        owner->driver->finish(owner, stream->handle);
    engine_lock();
    if (status != FERRY_OK) {
        failure_release(flight->failure);
        flight->failure = failure_of(stream, status, true);
    }
    flight->issued_at = opened && status == FERRY_OK ? start : 0;
}

static void issue(struct job *issuer)
{
    struct stream *stream = CONTAINER_OF(issuer, struct stream, issuer);
    for (struct flight *flight; (flight = TAILQ_FIRST(&stream->pending));) {
        if (stream->queue->failure)
            flight->failure = failure_retain(stream->queue->failure);
        else
            issue_one(stream, flight);
        flight_drop(stream->owner, flight->followed);
        TAILQ_REMOVE(&stream->pending, flight, link);
        TAILQ_INSERT_TAIL(&stream->flying, flight, link);
        stream->hazards += flight->is_hazard;
        if (!stream->landing)
            thread_pool_submit(&stream->lander);
        stream->landing = true;
        const struct flight *next = TAILQ_FIRST(&stream->pending);
        queue_offer_to_followers(stream->queue, flight->tick, next ? next->tick : UINT64_MAX);
    }
    stream->issuing = false;
    event_set(&stream->changed);
}

/* ---- A stream's life ---- */

struct stream *stream_new(struct accelerator *owner, ferry_queue *queue)
{
    struct stream *stream = malloc(sizeof *stream);
    if (stream)
        *stream = (struct stream){
            .owner = owner,
            .queue = queue,
            .pending = TAILQ_HEAD_INITIALIZER(stream->pending),
            .flying = TAILQ_HEAD_INITIALIZER(stream->flying),
            .issuer = {issue, .kind = JOB_DRIVER},
            .lander = {land, .kind = JOB_DRIVER},
            .changed = EVENT_INITIALIZER,
        };
    return stream;
}

ferry_status stream_open(struct stream *stream)
{
    struct accelerator *owner = stream->owner;
    stream->staging.foreign_failure = false;
    if (stream->handle) /* the lander may be reading it */
        return FERRY_OK;
    void *handle = NULL;
    ferry_status status = owner->driver->stream_create(owner, &handle);
    if (status == FERRY_OK)
        stream->handle = handle;
    return status;
}

void stream_free(struct stream *stream)
{
    if (!stream)
        return;
    engine_lock();
    while (stream->issuing || stream->landing) { /* a wait may outlast its queue's work */
        stream->changed.happened = false;
        event_wait(&stream->changed, NEVER);
    }
    engine_unlock();
    staging_release(stream);
    if (stream->handle)
        stream->owner->driver->stream_destroy(stream->owner, stream->handle);
    free(stream);
}

/* ---- What the queues ask ---- */

/* NULL if the host is out of memory. */
static struct flight *add_flight(ferry_device *device, const struct command *command)
{
    ferry_queue *queue = command->queue;
    if (!queue->stream)
        queue->stream = stream_new(accelerator_of(device), queue);
    struct stream *stream = queue->stream;
    struct flight *flight = stream ? flight_take(stream->owner) : NULL;
    if (!flight)
        return NULL;
    flight->tick = command->tick;
    TAILQ_INSERT_TAIL(&stream->pending, flight, link);
    if (!stream->issuing)
        thread_pool_submit(&stream->issuer);
    stream->issuing = true;
    return flight;
}

bool accelerator_submit(ferry_device *device, struct command *command)
{
    struct flight *flight = add_flight(device, command);
    if (flight) {
        flight->command = command;
    } else {
        struct failure *failure = failure_new(FERRY_NO_MEMORY, OUT_OF_HEAP);
        command_end(command, failure);
        failure_release(failure);
    }
    return true;
}

bool accelerator_follow(ferry_device *device, struct command *command)
{
    struct stream *other = command->after.timeline->queue->stream;
    uint64_t tick = command->after.tick;
    if (!other || (!TAILQ_EMPTY(&other->pending) && TAILQ_FIRST(&other->pending)->tick <= tick))
        return false;
    struct flight *last = TAILQ_LAST(&other->flying, flight_list), *flight;
    while (last && last->tick > tick)
        last = TAILQ_PREV(last, flight_list, link);
    if (!last || last->issued_at == 0 || !(flight = add_flight(device, command)))
        return false;
    flight->followed = last;
    flight->is_hazard = true;
    last->references++;
    return true;
}

void accelerator_withdraw(ferry_device *device, ferry_queue *queue)
{
    (void)device;
    struct stream *stream = queue->stream;
    if (stream) /* the issuer skips what it has not begun */
        event_set(&stream->changed);
}

void accelerator_forget(ferry_device *device, ferry_queue *queue)
{
    (void)device;
    stream_free(queue->stream);
    queue->stream = NULL;
}
