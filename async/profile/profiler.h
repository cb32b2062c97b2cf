/* The profiler, which makes the report of FERRY_REPORT and the trace of FERRY_TRACE. A device has
 * one only if either variable is set. Otherwise each hook costs one test of a pointer. */
#ifndef ASYNC_PROFILE_PROFILER_H
#define ASYNC_PROFILE_PROFILER_H

#include "async/core/profile_hooks.h"
#include "pool/pool.h"

/* Leaves `*profiler` unchanged if neither variable asks for output. Called without the engine
 * lock. */
ferry_status profiler_open(const char *device_name, struct profiler **profiler);

/* Prints the report if `device` is given, and frees the profiler, which may be NULL. Returns
 * FERRY_IO if the trace could not be written. Called without the engine lock. */
ferry_status profiler_close(struct profiler *profiler, const ferry_device *device);

/* Returns whether FERRY_REPORT asks for output. Accepts NULL, and needs no lock. */
bool profiler_reports(const struct profiler *profiler);

/* Starts to record a new pool's figures. Needs the engine lock. */
ferry_status profiler_watch_pool(struct profiler *profiler, ferry_pool *pool, const char *label);

#endif
