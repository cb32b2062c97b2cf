/* Zeroing a buffer's stale bytes, and making commands wait for that. zero.h gives the rules. */
#include "async/core/zero.h"

#include "async/core/host_copy.h"
#include "async/core/scheduler.h"
#include "async/core/wait.h"

#include <string.h>

/* ---- Inside a submission ---- */

bool zero_owns_signal(const ferry_device *device, ferry_signal signal)
{
    return device->zero_queue && signal.timeline == device->zero_queue->timeline->id;
}

void zero_add_wait(struct submission *submission, const struct buffer *buffer)
{
    ferry_signal zeroed = buffer->overwritten;
    if (submission->status != FERRY_OK || !zero_owns_signal(device_of(buffer), zeroed))
        return;
    /* If the submission already begins with a wait for pending zeroing, waiting for the later of
     * the two is enough: on one queue, the later command succeeds only if the earlier does. */
    struct command *wait = TAILQ_FIRST(&submission->commands);
    if (wait->prior.timeline == zeroed.timeline && !wait->order_only &&
        !signal_ended(wait->prior) && !signal_ended(zeroed)) {
        wait->prior = zeroed.tick > wait->prior.tick ? zeroed : wait->prior;
    } else if ((wait = submission_add(submission, COMMAND_MARK, 0))) {
        wait->prior = zeroed;
        TAILQ_REMOVE(&submission->commands, wait, link);
        TAILQ_INSERT_HEAD(&submission->commands, wait, link);
    }
}

struct command *zero_add_range(struct submission *submission, struct mem_ref ref, size_t bytes)
{
    if (bytes == 0)
        return NULL;
    if (bytes > TINY_COPY || mem_ref_is_remote(ref))
        return submission_add_fill(submission, ref, bytes, "", 1);
    memset(ref.at, 0, bytes);
    return NULL;
}

/* ---- Buffers ---- */

/* Enqueues the zeroing on the device's zeroing queue, which it creates on first use. The caller
 * holds `device->zero_lock`. */
static ferry_status enqueue_zeroing(ferry_device *device, struct buffer *buffer)
{
    ferry_queue *queue = device->zero_queue;
    ferry_status status = queue ? FERRY_OK : queue_create(device, SIZE_MAX, "zeroing", &queue);
    if (status != FERRY_OK)
        return status;
    struct submission submission;
    submission_begin(&submission, queue);
    device->zero_queue = queue;
    if (queue_is_idle(queue)) /* commands that waited for a failed zeroing have failed already */
        queue_forget_failure(queue);
    buffer->overwritten = (ferry_signal){0};
    submission_add_fill(&submission, buffer->start, buffer->stale_bytes, "", 1);
    return submission_end(&submission, &buffer, 1, &buffer->overwritten);
}

/* Whether the ended command that was to overwrite the stale bytes has succeeded. One map overwrites
 * many buffers, so the last success is remembered. The caller holds `device->zero_lock`. */
static bool was_overwritten(ferry_device *device, ferry_signal ended)
{
    if (ended.timeline == 0)
        return false;
    if (ended.timeline == device->overwrote.timeline && ended.tick == device->overwrote.tick)
        return true;
    if (signal_has_failed(ended))
        return false;
    device->overwrote = ended;
    return true;
}

/* Does nothing while a command that overwrites the stale bytes is pending. If that command has
 * succeeded, marks the buffer as clean. If it has failed or there is none, zeroes the bytes. The
 * caller holds `device->zero_lock`. */
static ferry_status zero_unless_overwritten(ferry_device *device, struct buffer *buffer)
{
    if (!buffer_is_stale(buffer) || !signal_ended(buffer->overwritten))
        return FERRY_OK;
    if (!was_overwritten(device, buffer->overwritten)) {
        if (mem_ref_is_remote(buffer->start))
            return enqueue_zeroing(device, buffer);
        copy_zeros(buffer->start.at, buffer->stale_bytes);
    }
    /* Publishes the zeros; pairs with the load in buffer_is_stale(). */
    atomic_store_explicit(&buffer->stale_bytes, 0, memory_order_release);
    return FERRY_OK;
}

ferry_status zero_stale_bytes(struct buffer *buffer)
{
    ferry_device *device = device_of(buffer);
    pthread_mutex_lock(&device->zero_lock);
    ferry_status status = zero_unless_overwritten(device, buffer);
    pthread_mutex_unlock(&device->zero_lock);
    return status;
}

ferry_status zero_and_wait(struct buffer *buffer)
{
    ferry_status status = zero_before_use(buffer);
    if (status != FERRY_OK || !buffer_is_stale(buffer))
        return status;
    struct failure *failure = NULL;
    engine_lock();
    if (zero_owns_signal(device_of(buffer), buffer->overwritten))
        signal_await(buffer->overwritten, NEVER, &failure);
    status = failure_report(failure);
    failure_release(failure);
    engine_unlock();
    return status;
}
