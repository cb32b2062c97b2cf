/* What FERRY_REPORT and FERRY_TRACE ask for. A device has an observer only if one is set, so
 * otherwise each hook costs a test of a pointer. */
#ifndef ASYNC_PROFILE_PROFILER_H
#define ASYNC_PROFILE_PROFILER_H

#include "async/core/profile_hooks.h"
#include "pool/pool.h"

/* Both without the lock. The opening leaves NULL if nothing is asked for. The close takes NULL,
 * prints the report if `device` is given, and is FERRY_IO if the trace could not be written. */
ferry_status profiler_open(const char *device_name, struct profiler **profiler);
ferry_status profiler_close(struct profiler *profiler, const ferry_device *device);

/* Whether FERRY_REPORT asks for output. It takes NULL, and needs no lock. */
bool profiler_reports(const struct profiler *profiler);

ferry_status profiler_watch_pool(struct profiler *profiler, ferry_pool *pool, const char *label);

#endif
