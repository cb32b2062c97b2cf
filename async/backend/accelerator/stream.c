/* Takes operations through a stream. The submit job issues each pending operation to the driver and
 * records an event after it. The completion job waits for those events in order, and ends the
 * commands. Both jobs hold the engine lock, except while they call the driver. */
#include "async/backend/accelerator/stream.h"

#include "async/core/scheduler.h"
#include "pool/base/error.h"

#include <stdlib.h>

/* More than a pipeline of the default depth has in flight, so its steady state allocates none. */
#define OPS_AT_A_TIME 32

static void add_spare_ops(struct accelerator *owner)
{
    struct inflight_op *op;
    for (size_t i = 0; i < OPS_AT_A_TIME && (op = calloc(1, sizeof *op)); i++)
        TAILQ_INSERT_TAIL(&owner->spare_ops, op, link);
}

static struct inflight_op *op_new(struct accelerator *owner)
{
    if (TAILQ_EMPTY(&owner->spare_ops))
        add_spare_ops(owner);
    struct inflight_op *op = TAILQ_FIRST(&owner->spare_ops);
    if (!op)
        return NULL;
    TAILQ_REMOVE(&owner->spare_ops, op, link);
    *op = (struct inflight_op){.references = 1, .event = op->event};
    return op;
}

static void op_release(struct accelerator *owner, struct inflight_op *op)
{
    if (op && --op->references == 0)
        TAILQ_INSERT_HEAD(&owner->spare_ops, op, link);
}

/* Returns a reference to a failure for `status` and this thread's error, or NULL for FERRY_OK. If
 * `fatal`, it also marks the device as lost. */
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

/* ---- The completion job ---- */

static void record_times(struct stream *stream, const struct inflight_op *op)
{
    uint64_t start = max_size(op->issued_at, stream->completed_at);
    stream->completed_at = clock_now();
    if (!op->command || op->failure)
        return;
    op->command->begun_at = start;
    op->command->ended_at = stream->completed_at;
    stream->queue->busy += stream->completed_at - start;
}

static bool is_copy(const struct inflight_op *op, bool no_waiters)
{
    return op->command && op->command->kind == COMMAND_COPY &&
           op->command->copy.no_waiters == no_waiters;
}

/* Returns the operation whose event the completion job should wait for first.
 *
 * Each wake-up of that job takes a core away from a device that computes on the host's cores. So
 * the job sleeps once for all the operations of a pipeline's chunk (its fills, an upload, a wait, a
 * launch and a download), and not once for each. */
static const struct inflight_op *last_of_chunk(const struct stream *stream,
                                               const struct inflight_op *first)
{
    if (!is_copy(first, true) || stream->queue->stats)
        return first;
    const struct inflight_op *last = first, *next;
    for (; (next = TAILQ_NEXT(last, link)) && next->issued_at > 0; last = next)
        /* This is the stage's command. Its completion may be delayed by one copy at most. */
        if (last->command && !is_copy(last, true))
            return last->command->kind == COMMAND_LAUNCH && is_copy(next, false) ? next : last;
    return last;
}

static void run_completion_job(struct job *completion_job)
{
    struct stream *stream = CONTAINER_OF(completion_job, struct stream, completion_job);
    struct accelerator *owner = stream->owner;
    for (struct inflight_op *op; (op = TAILQ_FIRST(&stream->issued));) {
        if (op->issued_at > 0) {
            const struct inflight_op *last = last_of_chunk(stream, op);
            engine_unlock();
            /* Ignore this result: each operation's own wait reports its failure. */
            if (last != op)
                owner->driver->event_wait(owner, last->event);
            ferry_status status = owner->driver->event_wait(owner, op->event);
            /* The work may still be running after a failed wait. */
            if (status != FERRY_OK)
                owner->driver->finish(owner, stream->handle);
            engine_lock();
            if (status != FERRY_OK) {
                failure_release(op->failure);
                op->failure = failure_of(stream, status, true);
            }
        }
        if (stream->queue->timed)
            record_times(stream, op);
        TAILQ_REMOVE(&stream->issued, op, link);
        stream->hazards -= op->is_hazard;
        if (op->command)
            command_end(op->command, op->failure);
        failure_release(op->failure);
        op_release(owner, op);
        event_set(&stream->changed);
    }
    stream->completion_job_active = false;
}

/* ---- The submit job ---- */

ferry_status stream_wait_for_earlier(struct stream *stream, bool all)
{
    if (!stream->queue)
        return FERRY_OK;
    engine_lock();
    while (!stream->queue->failure && (all ? !TAILQ_EMPTY(&stream->issued) : stream->hazards > 0)) {
        stream->changed.happened = false;
        thread_pool_will_wait();
        event_wait(&stream->changed, NEVER);
    }
    bool failed = stream->queue->failure;
    engine_unlock();
    return failed ? fail_literal(FERRY_CANCELLED, "the queue has failed") : FERRY_OK;
}

/* Issues one operation and records its event. Releases the engine lock meanwhile. */
static void issue_one(struct stream *stream, struct inflight_op *op)
{
    struct accelerator *owner = stream->owner;
    engine_unlock();
    uint64_t start = clock_now();
    ferry_status status = stream_open(stream);
    bool opened = status == FERRY_OK;
    if (opened)
        status = op->command ? stream_issue(stream, op->command, &op->is_hazard)
                             : owner->driver->follow(owner, stream->handle, op->followed->event);
    if (status != FERRY_OK) {
        /* A native command runs the user's function, whose FERRY_DEVICE_LOST proves nothing about
         * the device. */
        bool native = op->command && op->command->kind == COMMAND_NATIVE;
        engine_lock();
        op->failure =
            failure_of(stream, status,
                       status == FERRY_DEVICE_LOST && !native && !stream->staging.foreign_failure);
        queue_fail(stream->queue, op->failure);
        engine_unlock();
    }
    /* Record an event even after a failure, because part of the command may be running. */
    status = opened ? owner->driver->record(owner, stream->handle, &op->event) : FERRY_OK;
    if (status != FERRY_OK)
        owner->driver->finish(owner, stream->handle);
    engine_lock();
    if (status != FERRY_OK) {
        failure_release(op->failure);
        op->failure = failure_of(stream, status, true);
    }
    op->issued_at = opened && status == FERRY_OK ? start : 0;
}

static void run_submit_job(struct job *submit_job)
{
    struct stream *stream = CONTAINER_OF(submit_job, struct stream, submit_job);
    for (struct inflight_op *op; (op = TAILQ_FIRST(&stream->pending));) {
        if (stream->queue->failure)
            op->failure = failure_retain(stream->queue->failure);
        else
            issue_one(stream, op);
        op_release(stream->owner, op->followed);
        TAILQ_REMOVE(&stream->pending, op, link);
        TAILQ_INSERT_TAIL(&stream->issued, op, link);
        stream->hazards += op->is_hazard;
        if (!stream->completion_job_active)
            thread_pool_submit(&stream->completion_job);
        stream->completion_job_active = true;
        const struct inflight_op *next = TAILQ_FIRST(&stream->pending);
        queue_offer_to_followers(stream->queue, op->tick, next ? next->tick : UINT64_MAX);
    }
    stream->submit_job_active = false;
    event_set(&stream->changed);
}

/* ---- Creating and freeing a stream ---- */

struct stream *stream_new(struct accelerator *owner, ferry_queue *queue)
{
    struct stream *stream = malloc(sizeof *stream);
    if (stream)
        *stream = (struct stream){
            .owner = owner,
            .queue = queue,
            .pending = TAILQ_HEAD_INITIALIZER(stream->pending),
            .issued = TAILQ_HEAD_INITIALIZER(stream->issued),
            .submit_job = {run_submit_job, .kind = JOB_DRIVER},
            .completion_job = {run_completion_job, .kind = JOB_DRIVER},
            .changed = EVENT_INITIALIZER,
        };
    return stream;
}

ferry_status stream_open(struct stream *stream)
{
    struct accelerator *owner = stream->owner;
    stream->staging.foreign_failure = false;
    /* Do not write the handle again: the completion job may be reading it. */
    if (stream->handle)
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
    /* A wait for another stream may still be in flight after the queue's last command has ended. */
    while (stream->submit_job_active || stream->completion_job_active) {
        stream->changed.happened = false;
        event_wait(&stream->changed, NEVER);
    }
    engine_unlock();
    staging_release(stream);
    if (stream->handle)
        stream->owner->driver->stream_destroy(stream->owner, stream->handle);
    free(stream);
}

/* ---- The functions of struct backend_ops ---- */

/* Appends an operation to the pending list of the command's queue, and starts the submit job.
 * Returns NULL if the host is out of memory. */
static struct inflight_op *add_op(ferry_device *device, const struct command *command)
{
    ferry_queue *queue = command->queue;
    if (!queue->stream)
        queue->stream = stream_new(accelerator_of(device), queue);
    struct stream *stream = queue->stream;
    struct inflight_op *op = stream ? op_new(stream->owner) : NULL;
    if (!op)
        return NULL;
    op->tick = command->tick;
    TAILQ_INSERT_TAIL(&stream->pending, op, link);
    if (!stream->submit_job_active)
        thread_pool_submit(&stream->submit_job);
    stream->submit_job_active = true;
    return op;
}

bool accelerator_submit(ferry_device *device, struct command *command)
{
    struct inflight_op *op = add_op(device, command);
    if (op) {
        op->command = command;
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
    struct inflight_op *last = TAILQ_LAST(&other->issued, inflight_list), *op;
    while (last && last->tick > tick)
        last = TAILQ_PREV(last, inflight_list, link);
    if (!last || last->issued_at == 0 || !(op = add_op(device, command)))
        return false;
    op->followed = last;
    op->is_hazard = true;
    last->references++;
    return true;
}

void accelerator_withdraw(ferry_device *device, ferry_queue *queue)
{
    (void)device;
    struct stream *stream = queue->stream;
    /* Wake the submit job, which skips the operations that it has not begun. */
    if (stream)
        event_set(&stream->changed);
}

void accelerator_forget(ferry_device *device, ferry_queue *queue)
{
    (void)device;
    stream_free(queue->stream);
    queue->stream = NULL;
}
