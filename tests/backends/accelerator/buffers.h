/* Helpers that make pinned buffers and buffers with given contents, for the tests of this
 * folder. */
#ifndef FERRY_TESTS_ACCELERATOR_BUFFERS_H
#define FERRY_TESTS_ACCELERATOR_BUFFERS_H

#include "support/fixture.h"

/* Returns an odd size that is larger than a staging ring, if the device has one. */
size_t beyond_the_ring(void);

ferry_pool *new_pinned_pool(size_t reserve, size_t limit);
uint8_t *host_address(ferry_buffer buffer);

/* A buffer in a pinned pool of its own, which starts as a copy of `content`, or else as zeros. */
ferry_buffer new_pinned(const void *content, size_t bytes);

/* Allocates a buffer from the device's own pool. It holds `content` when the call returns. */
ferry_buffer new_holding(ferry_device *on, const void *content, size_t bytes);

/* Returns a copy of the whole buffer. It reads through the queue `on`, and waits for that queue. */
uint8_t *content_of(ferry_queue *on, ferry_buffer buffer);

#endif
