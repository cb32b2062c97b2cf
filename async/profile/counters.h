/* The figures of one device, which the profiler adds up and the report prints. The engine lock
 * protects them, except where noted. */
#ifndef ASYNC_PROFILE_COUNTERS_H
#define ASYNC_PROFILE_COUNTERS_H

#include "async/profile/trace.h"
#include "pool/base/tree.h"

/* After this many launches of one kernel, or copies of one range, the program is taken to be in a
 * loop. */
#define LOOP_THRESHOLD 8

struct figures {
    uint64_t count, to_device, to_host;
    uint64_t host_time, device_time; /* nanoseconds */
};

/* A row of the report. */
struct report_row {
    struct label label;
    struct figures figures;
    STAILQ_ENTRY(report_row) link;
};

/* The rows that every report has, beside one for each kernel. */
enum fixed_row {
    ROW_TO_DEVICE,
    ROW_TO_HOST,
    ROW_ON_DEVICE,
    ROW_NATIVE,
    ROW_HOST_CALLS,
    FIXED_ROWS
};

/* The figures of one pool. The pool's lock protects them. */
struct pool_stats {
    struct profiler *profiler;
    struct label label;
    size_t peak, reserved;
    uint64_t growths, late_growths; /* all, and those in the steady state */
    STAILQ_ENTRY(pool_stats) link;
};

/* A host range that has been copied to or from the device. */
struct copied_range {
    const char *host;
    size_t bytes;
    uint64_t to_device, to_host; /* numbers of copies */
    RB_ENTRY(copied_range) by_range;
    SLIST_ENTRY(copied_range) link;
};

struct profiler {
    int level;           /* FERRY_REPORT: 0, 1 or 2 */
    struct trace *trace; /* or NULL */
    unsigned number;     /* of the device, in this process */
    atomic_uint queues;  /* how many were created; numbers them */
    unsigned pools;
    uint64_t opened_at;
    atomic_bool steady; /* the steady state has begun: a kernel has run LOOP_THRESHOLD times */

    struct report_row rows[FIXED_ROWS];
    STAILQ_HEAD(, report_row) kernels;
    STAILQ_HEAD(, pool_stats) pool_stats;
    RB_HEAD(copied_range_tree, copied_range) by_range;
    SLIST_HEAD(, copied_range) copied_ranges;
    size_t copied_range_count;
};

/* These print to standard error: one line for a submission, and the summary when a device
 * closes. */
void report_submission(const struct label *queue, const char *what, const struct figures *figures,
                       const char *failure);
void report_summary(const struct profiler *profiler, const ferry_device *device);

#endif
