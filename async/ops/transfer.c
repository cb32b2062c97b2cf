/* ferry_write(), ferry_read(), ferry_copy() and ferry_fill(). Each enqueues one copy command. */
#include "async/core/device.h"
#include "async/core/submission.h"
#include "async/core/zero.h"
#include "pool/base/error.h"

#define MAX_PATTERN (4 * KIB)

static ferry_status enqueue_copy(ferry_queue *queue, struct copy copy,
                                 struct buffer *const *buffers, size_t count, ferry_signal *done)
{
    for (size_t i = 0; i < count; i++) {
        ferry_status status = zero_before_use(buffers[i]);
        if (status != FERRY_OK)
            return status;
    }
    struct submission submission;
    submission_begin(&submission, queue);
    command_add_copy(submission_add_copies(&submission, 1), copy.to, copy.from, copy.bytes);
    return submission_end(&submission, buffers, count, done);
}

static ferry_status transfer(ferry_queue *queue, bool to_device, ferry_buffer handle, size_t offset,
                             void *host, size_t bytes, ferry_signal *done)
{
    struct buffer *buffer;
    struct mem_ref on_device, on_host = {.at = host};
    ferry_status status = check_given(queue, "the queue");
    if (status == FERRY_OK)
        status = device_find_buffer(queue->device, handle, &buffer);
    if (status == FERRY_OK)
        status = buffer_mem_ref(buffer, offset, bytes, &on_device);
    if (status == FERRY_OK)
        status = check_host_range(host, bytes);
    if (status != FERRY_OK)
        return status;
    struct copy copy = to_device ? (struct copy){on_device, on_host, bytes}
                                 : (struct copy){on_host, on_device, bytes};
    return enqueue_copy(queue, copy, &buffer, 1, done);
}

ferry_status ferry_write(ferry_queue *queue, ferry_buffer to, size_t to_offset, const void *from,
                         size_t bytes, ferry_signal *done)
{
    return signal_refusal(transfer(queue, true, to, to_offset, (void *)from, bytes, done), done);
}

ferry_status ferry_read(ferry_queue *queue, void *to, ferry_buffer from, size_t from_offset,
                        size_t bytes, ferry_signal *done)
{
    return signal_refusal(transfer(queue, false, from, from_offset, to, bytes, done), done);
}

static ferry_status copy_buffers(ferry_queue *queue, ferry_buffer to_handle, size_t to_offset,
                                 ferry_buffer from_handle, size_t from_offset, size_t bytes,
                                 ferry_signal *done)
{
    struct buffer *to, *from;
    struct copy copy = {.bytes = bytes};
    ferry_status status = check_given(queue, "the queue");
    if (status == FERRY_OK)
        status = buffer_find(to_handle, &to);
    if (status == FERRY_OK)
        status = buffer_find(from_handle, &from);
    if (status == FERRY_OK)
        status = buffer_mem_ref(to, to_offset, bytes, &copy.to);
    if (status == FERRY_OK)
        status = buffer_mem_ref(from, from_offset, bytes, &copy.from);
    if (status != FERRY_OK)
        return status;

    if (device_of(to) != queue->device && device_of(from) != queue->device)
        return fail(FERRY_INVALID, "the queue is on neither buffer's device");
    if (to == from && ranges_overlap(to_offset, bytes, from_offset, bytes))
        return fail(FERRY_INVALID, "%zu bytes at offsets %zu and %zu of one buffer overlap", bytes,
                    from_offset, to_offset);
    return enqueue_copy(queue, copy, (struct buffer *[]){to, from}, 2, done);
}

ferry_status ferry_copy(ferry_queue *queue, ferry_buffer to, size_t to_offset, ferry_buffer from,
                        size_t from_offset, size_t bytes, ferry_signal *done)
{
    return signal_refusal(copy_buffers(queue, to, to_offset, from, from_offset, bytes, done), done);
}

static ferry_status check_pattern(const void *pattern, size_t pattern_bytes, size_t bytes)
{
    if (pattern_bytes == 0 || pattern_bytes > MAX_PATTERN)
        return fail(FERRY_INVALID, "a pattern has 1 to %zu bytes, not %zu", MAX_PATTERN,
                    pattern_bytes);
    if (bytes % pattern_bytes != 0)
        return fail(FERRY_INVALID, "%zu bytes are not a whole number of patterns of %zu", bytes,
                    pattern_bytes);
    return check_given(pattern, "the pattern");
}

ferry_status ferry_fill(ferry_queue *queue, ferry_buffer to, size_t to_offset, size_t bytes,
                        const void *pattern, size_t pattern_bytes, ferry_signal *done)
{
    struct buffer *buffer;
    struct mem_ref ref;
    ferry_status status = check_given(queue, "the queue");
    if (status == FERRY_OK)
        status = check_pattern(pattern, pattern_bytes, bytes);
    if (status == FERRY_OK)
        status = device_find_buffer(queue->device, to, &buffer);
    if (status == FERRY_OK)
        status = buffer_mem_ref(buffer, to_offset, bytes, &ref);
    if (status == FERRY_OK)
        status = zero_before_use(buffer);
    if (status != FERRY_OK)
        return signal_refusal(status, done);

    struct submission submission;
    submission_begin(&submission, queue);
    submission_add_fill(&submission, ref, bytes, pattern, pattern_bytes);
    return signal_refusal(submission_end(&submission, &buffer, 1, done), done);
}
