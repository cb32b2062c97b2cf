/* Creating, finishing, resetting, cancelling and destroying a queue, and recycling its command
 * records. submission.c adds commands to a queue, and scheduler.c runs them. */
#include "async/core/queue.h"

#include "async/core/device.h"
#include "async/core/profile_hooks.h"
#include "async/core/scheduler.h"
#include "async/core/wait.h"
#include "pool/base/error.h"
#include "pool/base/versioned_struct.h"

#include <stdlib.h>

#define DEFAULT_BACKLOG 1024

/* How many bytes of heap payloads a queue keeps for reuse. It is enough for a steady state to
 * allocate nothing, and avoids keeping all that a burst allocated. */
#define KEPT_PAYLOAD (16 * MIB)

struct command_block {
    struct command_block *next;
    struct command commands[32];
};

static bool add_command_block(ferry_queue *queue)
{
    struct command_block *block = calloc(1, sizeof *block);
    if (!block)
        return false;
    block->next = queue->blocks;
    queue->blocks = block;
    for (size_t i = 0; i < COUNT_OF(block->commands); i++)
        TAILQ_INSERT_TAIL(&queue->spares, &block->commands[i], link);
    return true;
}

struct command *queue_take_command(ferry_queue *queue)
{
    if (TAILQ_EMPTY(&queue->spares) && !add_command_block(queue))
        return NULL;
    struct command *command = TAILQ_FIRST(&queue->spares);
    TAILQ_REMOVE(&queue->spares, command, link);
    return command;
}

void queue_recycle_command(ferry_queue *queue, struct command *command)
{
    if (queue->payload_bytes > KEPT_PAYLOAD) {
        queue->payload_bytes -= command->heap_capacity;
        free(command->heap_payload);
        command->heap_payload = NULL;
        command->heap_capacity = 0;
    }
    TAILQ_INSERT_HEAD(&queue->spares, command, link);
}

static void queue_free(ferry_queue *queue)
{
    for (struct command_block *block = queue->blocks, *next; block; block = next) {
        next = block->next;
        for (size_t i = 0; i < COUNT_OF(block->commands); i++)
            free(block->commands[i].heap_payload);
        free(block);
    }
    queue_stats_destroy(queue->stats);
    free(queue);
}

ferry_status queue_create(ferry_device *device, size_t backlog, const char *label,
                          ferry_queue **result)
{
    ferry_queue *queue = malloc(sizeof *queue);
    if (!queue)
        return fail_heap();
    *queue = (ferry_queue){
        .device = device,
        .commands = TAILQ_HEAD_INITIALIZER(queue->commands),
        .spares = TAILQ_HEAD_INITIALIZER(queue->spares),
        .backlog = backlog > 0 ? backlog : DEFAULT_BACKLOG,
        .advance.run = queue_advance,
        .job.run = queue_run_on_host,
        .internal = true,
    };
    ferry_status status = add_command_block(queue) ? FERRY_OK : fail_heap();
    if (status == FERRY_OK && device->profiler)
        status = queue_stats_create(device->profiler, label, &queue->stats);
    queue->timed = queue->stats;

    engine_lock();
    if (status == FERRY_OK)
        status = timeline_take(&device->spare_timelines, &queue->timeline);
    if (status == FERRY_OK) {
        queue->timeline->queue = queue;
        TAILQ_INSERT_TAIL(&device->queues, queue, link);
        if (device->lost)
            queue_fail(queue, device->lost);
        *result = queue;
    }
    engine_unlock();
    if (status != FERRY_OK)
        queue_free(queue);
    return status;
}

void queue_release(ferry_queue *queue)
{
    ferry_device *device = queue->device;
    if (device->backend->forget)
        device->backend->forget(device, queue);
    engine_lock();
    TAILQ_REMOVE(&device->queues, queue, link);
    if (queue->needs_retry)
        TAILQ_REMOVE(&device->retry_queues, queue, retry_link);
    event_set(&device->released);
    queue->timeline->queue = NULL;
    SLIST_INSERT_HEAD(&device->spare_timelines, queue->timeline, link);
    failure_release(queue->failure);
    failure_release(queue->retired_failure);
    engine_unlock();
    queue_free(queue);
}

void queue_wait_until_idle(ferry_queue *queue)
{
    while (!queue_is_idle(queue))
        signal_await(queue_tail(queue), NEVER, NULL);
}

ferry_status ferry_queue_create(ferry_device *device, const ferry_queue_options *given,
                                ferry_queue **queue)
{
    ferry_queue_options options;
    ferry_status status = check_given(device, "the device");
    if (status == FERRY_OK)
        status = check_given(queue, "the place for the queue");
    if (status == FERRY_OK)
        status = versioned_struct_read(&options, sizeof options, given);
    if (status == FERRY_OK)
        status = queue_create(device, options.backlog, options.label, queue);
    if (status == FERRY_OK)
        (*queue)->internal = false;
    return status;
}

/* Takes the engine lock, to wait for the queue. Returns an error, without the lock, if the queue is
 * NULL or the wait would deadlock. */
static ferry_status lock_to_wait(ferry_queue *queue)
{
    ferry_status status = check_given(queue, "the queue");
    if (status != FERRY_OK)
        return status;
    engine_lock();
    status = queue_check_wait(queue);
    if (status != FERRY_OK)
        engine_unlock();
    return status;
}

ferry_status ferry_finish(ferry_queue *queue)
{
    ferry_status status = lock_to_wait(queue);
    if (status != FERRY_OK)
        return status;
    struct failure *last = NULL; /* kept in case another thread resets the queue during the wait */
    if (!queue_is_idle(queue))
        signal_await(queue_tail(queue), NEVER, &last);
    status = failure_report(queue->failure ? queue->failure : last);
    failure_release(last);
    engine_unlock();
    return status;
}

static ferry_status check_user_queue(const ferry_queue *queue)
{
    ferry_status status = check_given(queue, "the queue");
    if (status == FERRY_OK && queue->internal)
        return fail(FERRY_INVALID, "the queue belongs to a pipeline, which resets and destroys it");
    return status;
}

ferry_status ferry_queue_reset(ferry_queue *queue)
{
    ferry_status status = check_user_queue(queue);
    if (status != FERRY_OK || (status = lock_to_wait(queue)) != FERRY_OK)
        return status;
    if (!queue_is_idle(queue))
        signal_await(queue_tail(queue), NEVER, NULL);
    while (queue->failure && !queue_is_idle(queue))
        signal_await(queue_tail(queue), NEVER, NULL);
    if (queue->failure)
        queue->failure->reported = true;
    queue_forget_failure(queue);
    status = failure_report(queue->device->lost);
    engine_unlock();
    return status;
}

ferry_status ferry_queue_destroy(ferry_queue *queue)
{
    ferry_status status = check_user_queue(queue);
    if (status != FERRY_OK || (status = lock_to_wait(queue)) != FERRY_OK)
        return status;
    queue_wait_until_idle(queue);
    status = failure_report(queue->failure);
    engine_unlock();
    queue_release(queue);
    return status;
}

ferry_status ferry_cancel(ferry_queue *queue)
{
    ferry_status status = check_given(queue, "the queue");
    if (status != FERRY_OK)
        return status;
    engine_lock();
    queue_cancel(queue, "the queue was cancelled");
    engine_unlock();
    return FERRY_OK;
}
