/* Starting, failing and resuming a queue's commands. All of these need the engine's lock. */
#ifndef ASYNC_CORE_SCHEDULER_H
#define ASYNC_CORE_SCHEDULER_H

#include "async/core/queue.h"

/* Starts and counts whatever can be: the body of `queue->advance`. */
void queue_advance(struct deferred *advance);

/* Runs the oldest work on the host: the body of `queue->job`. */
void queue_run_on_host(struct job *job);

/* The body of `command->after.fire`. */
void command_prior_ended(struct waiter *after);

/* The device has issued the queue's work of `tick`, so others may now follow that and the marks
 * behind it. `unissued` is the tick of the next work that the device holds, or UINT64_MAX. */
void queue_offer_to_followers(ferry_queue *queue, uint64_t tick, uint64_t unissued);

/* No more work starts, and what the device can still skip is withdrawn. The first cause wins. */
void queue_fail(ferry_queue *queue, struct failure *failure);
void queue_cancel(ferry_queue *queue, const char *message);

/* Lets an idle queue run work again, unless its device is lost. */
void queue_forget_failure(ferry_queue *queue);

/* A step that returns FERRY_PENDING is parked, with no thread, and is called again after this or
 * after the queue fails. It may also be called again for nothing. Once it sees `failed` it
 * returns FERRY_CANCELLED, and ends with the queue's failure. */
void queue_resume(ferry_queue *queue);

#endif
