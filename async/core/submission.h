/* Enqueueing. One call makes one piece of work, of one or more steps, which the queue accepts
 * whole or not at all:
 *
 *     struct piece piece;
 *     piece_begin(&piece, queue);
 *     piece_add(...);
 *     return piece_end(&piece, buffers, count, done);
 *
 * The first refusal sticks, and piece_end() returns it.
 */
#ifndef ASYNC_CORE_SUBMISSION_H
#define ASYNC_CORE_SUBMISSION_H

#include "async/core/queue.h"
#include "pool/buffer.h"

struct piece {
    ferry_queue *queue;
    struct work_list works;
    char *named[2]; /* host memory that its steps use, other than by moves */
    enum quota quota;
    ferry_status status;
};

/* Without the lock. Waits while the queue's backlog is full. */
ferry_status queue_wait_for_room(ferry_queue *queue);

/* Takes the lock, and waits while the queue's backlog is full. */
void piece_begin(struct piece *piece, ferry_queue *queue);

/* Takes the lock for a caller that has waited for room already, and must not wait now. The
 * backlog may be passed by one piece for each thread. */
void piece_begin_admitted(struct piece *piece, ferry_queue *queue);

/* A further step, with room for its payload. NULL after a refusal. */
struct work *piece_add(struct piece *piece, enum work_kind kind, size_t payload_bytes);

/* The steps that follow start once `signal` has succeeded; or has ended, if `order_only`. */
void piece_add_wait(struct piece *piece, ferry_signal signal, bool order_only);

/* A step with room for `count` moves, each added by work_add_move(). */
struct work *piece_add_moves(struct piece *piece, size_t count);
void work_add_move(struct work *work, struct place to, struct place from, size_t bytes);

/* A step that repeats a pattern, which is copied. NULL after a refusal. */
struct work *piece_add_fill(struct piece *piece, struct place to, size_t bytes, const void *pattern,
                            size_t pattern_bytes);

void piece_add_step(struct piece *piece, ferry_status (*step)(void *user), void *user,
                    enum job_kind kind);

/* Enqueues the steps, notes them as a use of each buffer, and drops the lock. They start after
 * the zeroing of those buffers: see zero.h. */
ferry_status piece_end(struct piece *piece, struct buffer *const *buffers, size_t count,
                       ferry_signal *done);

/* Without the lock. A piece of one WORK_STEP. */
ferry_status queue_step(ferry_queue *queue, ferry_signal after, ferry_status (*step)(void *user),
                        void *user, enum job_kind kind, ferry_signal *done);

#endif
