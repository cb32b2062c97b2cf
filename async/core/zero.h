/* Zeroing the stale bytes that a new buffer has from an earlier use of its memory.
 *
 * An allocation writes nothing, so that it costs the same for any size. The first call that names
 * the buffer zeroes it. Even a write of all its bytes does so, because the write may be cancelled.
 *
 * Memory that the host can touch is zeroed during that call. Other memory is zeroed on a queue that
 * the device keeps for it: the caller's own queue may be held up or cancelled while another queue
 * uses the same buffer.
 */
#ifndef ASYNC_CORE_ZERO_H
#define ASYNC_CORE_ZERO_H

#include "async/core/device.h"
#include "async/core/submission.h"

/* ---- Without the lock ---- */

ferry_status zero_stale_bytes(struct buffer *buffer);

/* Before a piece names the buffer. */
static inline ferry_status zero_before_use(struct buffer *buffer)
{
    return buffer_is_stale(buffer) ? zero_stale_bytes(buffer) : FERRY_OK;
}

/* The same, but it also waits for the device's zeroing. */
ferry_status zero_and_wait(struct buffer *buffer);

/* ---- In a piece ---- */

/* If the device is still zeroing the buffer, all of the piece's steps start after that. */
void zero_add_wait(struct submission *submission, const struct buffer *buffer);

/* Zeroes memory that no other work is using, before the steps that follow. Returns the step, if
 * that takes one. */
struct command *zero_add_range(struct submission *submission, struct mem_ref ref, size_t bytes);

/* Whether the signal is of a device's queue for zeroing. */
bool zero_owns_signal(const ferry_device *device, ferry_signal signal);

#endif
