/* A file of Chrome trace events, shared by the devices that name the same path. A device appears in
 * it as a process, and a queue as a thread. The functions may be called with any lock held, or
 * none. */
#ifndef ASYNC_PROFILE_TRACE_H
#define ASYNC_PROFILE_TRACE_H

#include "async/profile/label.h"

struct trace;

ferry_status trace_open(const char *path, struct trace **trace);

/* Writes out all events so far, and ends one trace_open(). FERRY_IO if any could not be written. */
ferry_status trace_close(struct trace *trace);

/* Names a device if `queue` is 0, and otherwise that queue. */
void trace_name(struct trace *trace, unsigned device, unsigned queue, const struct label *name);

/* These record one run of a command, and a pool's use of memory. Times are from clock_now(). */
void trace_command(struct trace *trace, unsigned device, unsigned queue, const struct label *name,
                   uint64_t start, uint64_t end, size_t bytes);
void trace_pool(struct trace *trace, unsigned device, const struct label *name, size_t in_use,
                size_t reserved);

#endif
