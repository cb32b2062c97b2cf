/* Starting, failing and resuming a queue's commands. All of these need the engine lock. */
#ifndef ASYNC_CORE_SCHEDULER_H
#define ASYNC_CORE_SCHEDULER_H

#include "async/core/queue.h"

/* Retires the commands that have ended, and starts those that can start. It is the function of
 * `queue->advance`, so it runs after engine_defer(), before the engine lock is released. */
void queue_advance(struct deferred *advance);

/* Runs the queue's oldest command on the host, with the engine lock released meanwhile. It is the
 * function of `queue->job`. */
void queue_run_on_host(struct job *job);

/* Called when a command's `prior` signal ends. It is the function of `command->after`. */
void command_prior_ended(struct waiter *after);

/* A backend calls this when it has issued the queue's command of `tick` to its driver. Queues that
 * wait for that command, or for the marks after it, then try the backend's follow() again.
 * `unissued` is the tick of the next command that the backend holds, or UINT64_MAX. */
void queue_offer_to_followers(ferry_queue *queue, uint64_t tick, uint64_t unissued);

/* Fails the queue, so that no more of its commands start. Only the first failure counts. */
void queue_fail(ferry_queue *queue, struct failure *failure);

/* Fails the queue with FERRY_CANCELLED, and has the backend withdraw what it can still skip. */
void queue_cancel(ferry_queue *queue, const char *message);

/* Clears an idle queue's failure, so that it runs commands again. Does nothing if its device is
 * lost. */
void queue_forget_failure(ferry_queue *queue);

/* Runs the queue's parked task again.
 *
 * A task parks by returning FERRY_PENDING, and then occupies no thread. It is called again after
 * queue_resume() or when the queue fails, and must also tolerate a call for no reason. Once it sees
 * `queue->failed` it returns FERRY_CANCELLED, and then ends with the queue's failure.
 */
void queue_resume(ferry_queue *queue);

#endif
