/* The shared stream in memory that a device copies directly. */
#ifndef BENCH_HARNESS_PINNED_H
#define BENCH_HARNESS_PINNED_H

#include "bench/harness/workload.h"

/* The workload has a pinned pool of its own, and lasts until the device closes. False, with the
 * reason in ferry_error(), if the device cannot pin that much. */
bool pinned_workload(ferry_device *device, size_t bytes, struct workload *work);

void *pinned_address(ferry_buffer buffer);

#endif
