/* Zeroing stale bytes: those that a new buffer has from an earlier use of its memory.
 *
 * An allocation writes nothing, so that it costs the same for any size. The first call that uses
 * the buffer zeroes it. Even a write of all its bytes does so, because the write may be cancelled.
 *
 * Memory that the host can access is zeroed during that call. Other memory is zeroed on a separate
 * queue of the device, because the caller's queue may be held up or cancelled while another queue
 * uses the same buffer.
 */
#ifndef ASYNC_CORE_ZERO_H
#define ASYNC_CORE_ZERO_H

#include "async/core/device.h"
#include "async/core/submission.h"

/* ---- Called without the engine lock ---- */

/* The slow path of zero_before_use(). */
ferry_status zero_stale_bytes(struct buffer *buffer);

/* Zeroes the buffer's stale bytes, or enqueues that. Call it before a submission uses the
 * buffer. */
static inline ferry_status zero_before_use(struct buffer *buffer)
{
    return buffer_is_stale(buffer) ? zero_stale_bytes(buffer) : FERRY_OK;
}

/* Like zero_before_use(), but also waits for zeroing that was enqueued. */
ferry_status zero_and_wait(struct buffer *buffer);

/* ---- Inside a submission, with the engine lock held ---- */

/* If the device is still zeroing the buffer, makes all of the submission's commands wait for
 * that. */
void zero_add_wait(struct submission *submission, const struct buffer *buffer);

/* Zeroes memory that no other command is using, before the commands that follow. Returns the
 * command that it added, or NULL if it added none: a small local range is zeroed at once. */
struct command *zero_add_range(struct submission *submission, struct mem_ref ref, size_t bytes);

/* Returns whether the signal belongs to the device's zeroing queue. */
bool zero_owns_signal(const ferry_device *device, ferry_signal signal);

#endif
