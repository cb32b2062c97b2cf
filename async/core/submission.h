/* Enqueueing. One call makes one piece of work, of one or more steps, which the queue accepts
 * whole or not at all:
 *
 *     struct submission piece;
 *     submission_begin(&piece, queue);
 *     submission_add(...);
 *     return submission_end(&piece, buffers, count, done);
 *
 * The first refusal sticks, and submission_end() returns it.
 */
#ifndef ASYNC_CORE_SUBMISSION_H
#define ASYNC_CORE_SUBMISSION_H

#include "async/core/queue.h"
#include "pool/buffer.h"

struct submission {
    ferry_queue *queue;
    struct command_list commands;
    char *named[2]; /* host memory that its steps use, other than by moves */
    enum quota quota;
    ferry_status status;
};

/* Without the lock. Waits while the queue's backlog is full. */
ferry_status queue_wait_for_room(ferry_queue *queue);

/* Takes the lock, and waits while the queue's backlog is full. */
void submission_begin(struct submission *submission, ferry_queue *queue);

/* Takes the lock for a caller that has waited for room already, and must not wait now. The
 * backlog may be passed by one piece for each thread. */
void submission_begin_admitted(struct submission *submission, ferry_queue *queue);

/* A further step, with room for its payload. NULL after a refusal. */
struct command *submission_add(struct submission *submission, enum command_kind kind,
                               size_t payload_bytes);

/* The steps that follow start once `signal` has succeeded; or has ended, if `order_only`. */
void submission_add_wait(struct submission *submission, ferry_signal signal, bool order_only);

/* A step with room for `count` moves, each added by command_add_copy(). */
struct command *submission_add_copies(struct submission *submission, size_t count);
void command_add_copy(struct command *command, struct mem_ref to, struct mem_ref from,
                      size_t bytes);

/* A step that repeats a pattern, which is copied. NULL after a refusal. */
struct command *submission_add_fill(struct submission *submission, struct mem_ref to, size_t bytes,
                                    const void *pattern, size_t pattern_bytes);

void submission_add_task(struct submission *submission, ferry_status (*step)(void *user),
                         void *user, enum job_kind kind);

/* Enqueues the steps, notes them as a use of each buffer, and drops the lock. They start after
 * the zeroing of those buffers: see zero.h. */
ferry_status submission_end(struct submission *submission, struct buffer *const *buffers,
                            size_t count, ferry_signal *done);

/* Without the lock. A piece of one COMMAND_TASK. */
ferry_status queue_task(ferry_queue *queue, ferry_signal after, ferry_status (*step)(void *user),
                        void *user, enum job_kind kind, ferry_signal *done);

#endif
