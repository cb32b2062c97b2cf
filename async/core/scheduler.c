/* The scheduler: when each command of a queue may start, where it runs, and how a failure spreads.
 * It has no thread. Its entry, queue_advance() at the end of this file, is run by whichever thread
 * holds the engine lock.
 *
 * A device runs a queue's commands in the order given, so a launch is submitted without waiting for
 * earlier ones. A command on the host waits until all before it have ended.
 */
#include "async/core/scheduler.h"

#include "async/core/device.h"
#include "async/core/host_copy.h"
#include "async/core/profile_hooks.h"
#include "pool/base/error.h"

static _Thread_local struct command *current;

struct command *command_current(void)
{
    return current;
}

void command_set_current(struct command *command)
{
    current = command;
}

void queue_resume(ferry_queue *queue)
{
    queue->resumed = !queue->parked;
    if (queue->parked)
        thread_pool_submit(&queue->job);
    queue->parked = false;
}

void queue_fail(ferry_queue *queue, struct failure *failure)
{
    if (queue->failure)
        return;
    queue->failure = failure_retain(failure);
    queue->failed = true;
    queue_resume(queue);
    engine_defer(&queue->advance);
    if (queue->group)
        queue->group->failed(queue->group, queue);
}

void queue_cancel(ferry_queue *queue, const char *message)
{
    struct failure *failure = failure_new(FERRY_CANCELLED, message);
    engine_catch_up(); /* so that commands that have already ended keep their own result */
    queue_fail(queue, failure);
    queue->device->backend->withdraw(queue->device, queue);
    failure_release(failure);
}

void queue_forget_failure(ferry_queue *queue)
{
    if (queue->device->lost)
        return;
    failure_release(queue->failure);
    failure_release(queue->retired_failure);
    queue->failure = queue->retired_failure = NULL;
    queue->failed = false;
}

void command_end(struct command *command, struct failure *failure)
{
    ferry_queue *queue = command->queue;
    command->ended = true;
    command->failure = failure_retain(failure);
    engine_defer(&queue->advance);
    if (failure) {
        queue_fail(queue, failure);
    } else if (command->kind == COMMAND_LAUNCH) {
        queue->device->launches++;
    } else if (command->kind == COMMAND_COPY) {
        queue->device->bytes_to_device += command->copy.traffic.to_device;
        queue->device->bytes_to_host += command->copy.traffic.to_host;
    }
}

/* ---- Running a command on the host ---- */

static ferry_status run_command(struct command *command)
{
    if (command->kind == COMMAND_COPY)
        return copy_command(command);
    current = command;
    error_before_callback();
    ferry_status status = command->call.function(command->call.user);
    current = NULL;
    return command->kind == COMMAND_CALL
               ? error_after_callback(status, "a function of ferry_call()")
               : status;
}

static ferry_status run_timed(struct command *command)
{
    if (!command->queue->timed)
        return run_command(command);
    command->begun_at = clock_now();
    ferry_status status = run_command(command);
    command->ended_at = clock_now();
    return status;
}

static ferry_status run_unlocked(struct command *command)
{
    ferry_queue *queue = command->queue;
    command->begun = true;
    queue->resumed = false;
    engine_unlock();
    ferry_status status = run_timed(command);
    engine_lock();
    queue->busy += command->ended_at - command->begun_at;
    if (status == FERRY_PENDING && queue->stats)
        queue_stats_pause(queue->stats, command);
    return status;
}

void queue_run_on_host(struct job *job)
{
    ferry_queue *queue = CONTAINER_OF(job, ferry_queue, job);
    struct command *command = TAILQ_FIRST(&queue->commands);
    bool skip = queue->failure && !command->begun;
    ferry_status status = skip ? FERRY_CANCELLED : run_unlocked(command);
    if (status == FERRY_PENDING) {
        queue->parked = true;
        if (queue->resumed)
            queue_resume(queue);
        return;
    }

    struct failure *failure = NULL;
    bool same_loss =
        status == FERRY_DEVICE_LOST && queue->failure && queue->failure->status == status;
    if ((status == FERRY_CANCELLED && queue->failure) || same_loss)
        failure = failure_retain(queue->failure);
    else if (status != FERRY_OK)
        failure = failure_new(status, ferry_error());
    queue->on_host = false;
    command_end(command, failure);
    failure_release(failure);
}

/* Starts the command if it is the oldest of its queue, and returns whether it did. A tiny copy runs
 * here, under the engine lock. Anything else goes to the thread pool, which calls
 * queue_run_on_host(). */
static bool start_on_host(ferry_queue *queue, struct command *command)
{
    if (command != TAILQ_FIRST(&queue->commands))
        return false;
    const struct traffic *traffic = &command->copy.traffic;
    if (command->kind == COMMAND_COPY && traffic->bytes <= TINY_COPY && !traffic->remote) {
        run_timed(command);
        command_end(command, NULL);
        return true;
    }
    queue->on_host = true;
    queue->job.kind =
        command->kind == COMMAND_COPY ? job_kind_of_copy(traffic->bytes) : command->call.kind;
    thread_pool_submit(&queue->job);
    return true;
}

/* ---- Starting and retiring commands in order ---- */

static bool runs_on_device(const struct command *command)
{
    if (command->kind != COMMAND_COPY)
        return command->kind == COMMAND_LAUNCH || command->kind == COMMAND_NATIVE;
    ferry_device *device = command->queue->device;
    return !(device->memory.features & FERRY_HOST_VISIBLE) &&
           (!device->backend->can_copy || device->backend->can_copy(device, command));
}

void command_prior_ended(struct waiter *after)
{
    struct command *command = CONTAINER_OF(after, struct command, after);
    if (command->order_only) {
        failure_release(after->failure);
        after->failure = NULL;
    }
    if (command->queue->stats)
        command->ready_at = clock_now();
    if (command->followed)
        command_end(command, after->failure);
    engine_defer(&command->queue->advance);
}

void queue_offer_to_followers(ferry_queue *queue, uint64_t tick, uint64_t unissued)
{
    if (queue->next)
        unissued = min_size(unissued, queue->next->tick);
    for (struct waiter *waiter = waiter_first_from(queue->timeline, tick);
         waiter && waiter->tick < unissued; waiter = waiter_next(waiter))
        if (waiter->fire == command_prior_ended)
            engine_defer(&CONTAINER_OF(waiter, struct command, after)->queue->advance);
}

/* Tries to have the device itself do a mark's wait for another queue, and returns whether it will.
 * The device must already have all the commands that are waited for, and must be what runs the next
 * command of this queue. Commands that a device has issued can fail only with the whole device, so
 * nothing runs after a failure that should have stopped it. */
static bool delegate_wait(struct command *wait)
{
    ferry_device *device = wait->queue->device;
    const ferry_queue *other = wait->after.timeline->queue;
    if (!device->backend->follow || wait->kind != COMMAND_MARK || other->device != device ||
        other->failure || other->on_host || (other->next && other->next->tick <= wait->after.tick))
        return false;
    const struct command *next = wait;
    while (next && next->kind == COMMAND_MARK)
        next = TAILQ_NEXT(next, link);
    return wait->followed = next && runs_on_device(next) && device->backend->follow(device, wait);
}

/* Step 6 of a launch: starts one command, or ends it at once if it is a mark or must fail. Returns
 * false if it cannot start yet. A launch goes on to device_submit() in device.c, and a command for
 * the host to start_on_host(). */
static bool start_command(ferry_queue *queue, struct command *command)
{
    if (command->after.timeline && !queue->failure)
        return delegate_wait(command);
    /* Its wait has failed, but it must not fail the queue until it is the oldest. A device skips
     * what it has not begun of a failed queue, and the earlier commands must still run. */
    if (command->after.failure && !queue->failure && command != TAILQ_FIRST(&queue->commands))
        return false;
    waiter_withdraw(&command->after);
    struct failure *failure = queue->failure ? queue->failure : command->after.failure;
    if (failure || command->kind == COMMAND_MARK) {
        command_end(command, failure);
        return true;
    }
    return runs_on_device(command) ? device_submit(queue->device, command)
                                   : start_on_host(queue, command);
}

/* Removes the ended commands at the head of the queue, and ends their signals. This goes strictly
 * in order, so when a signal has ended, all earlier commands of its queue have ended too. */
static void retire_commands(ferry_queue *queue)
{
    struct command *command;
    while ((command = TAILQ_FIRST(&queue->commands)) && command->ended) {
        /* Later commands inherit a failure, even if they succeeded: a mark can end before an
         * earlier launch fails. */
        if (command->failure) {
            failure_release(queue->retired_failure);
            queue->retired_failure = command->failure;
        }
        if (queue->stats)
            queue_stats_add(queue->stats, command, queue->retired_failure);
        failure_release(command->after.failure);
        queue->submissions[command->quota]--;
        TAILQ_REMOVE(&queue->commands, command, link);
        queue_recycle_command(queue, command);
        timeline_advance(queue->timeline, queue->retired_failure, queue->group);
    }
}

/* Step 5 of a launch (see async/ops/launch.c): passes each command that has not started to
 * start_command(), until one has to wait. This runs again whenever a command or a wait ends. */
void queue_advance(struct deferred *advance)
{
    ferry_queue *queue = CONTAINER_OF(advance, ferry_queue, advance);
    retire_commands(queue);
    while (queue->next && !queue->on_host && start_command(queue, queue->next)) {
        queue->next = TAILQ_NEXT(queue->next, link);
        retire_commands(queue);
    }
    bool stalled = queue->next;
    engine_add_blocked(stalled - queue->stalled);
    queue->stalled = stalled;
}
