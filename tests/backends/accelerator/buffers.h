/* Pinned memory and noisy buffers for the tests of this folder. */
#ifndef FERRY_TESTS_ACCELERATOR_BUFFERS_H
#define FERRY_TESTS_ACCELERATOR_BUFFERS_H

#include "support/fixture.h"

/* An odd size that is more than a staging ring holds, on a device that has one. */
size_t beyond_the_ring(void);

ferry_pool *new_pinned_pool(size_t reserve, size_t limit);
uint8_t *host_address(ferry_buffer buffer);

/* A buffer in a pinned pool of its own, which starts as a copy of `content`, or else as zeros. */
ferry_buffer new_pinned(const void *content, size_t bytes);

/* From the device's own pool, holding `content` by the time it returns. */
ferry_buffer new_holding(ferry_device *on, const void *content, size_t bytes);

/* A copy of all of a buffer, read through `on`, which it finishes. */
uint8_t *content_of(ferry_queue *on, ferry_buffer buffer);

#endif
