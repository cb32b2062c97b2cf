/* The figures of one device, which its observer adds up and its report prints. */
#ifndef ASYNC_PROFILE_COUNTERS_H
#define ASYNC_PROFILE_COUNTERS_H

#include "async/profile/trace.h"
#include "pool/base/tree.h"

/* From this many launches of one kernel or moves of one range, a program is in a loop. */
#define OFTEN 8

struct figures {
    uint64_t count, to_device, to_host;
    uint64_t host_time, device_time; /* nanoseconds */
};

/* A row of the report. */
struct tally {
    struct label label;
    struct figures figures;
    STAILQ_ENTRY(tally) link;
};

enum row { ROW_TO_DEVICE, ROW_TO_HOST, ROW_ON_DEVICE, ROW_NATIVE, ROW_HOST_CALLS, FIXED_ROWS };

/* What is kept of one pool, under that pool's lock. */
struct gauge {
    struct profiler *profiler;
    struct label label;
    size_t peak, reserved;
    uint64_t growths, late_growths;
    STAILQ_ENTRY(gauge) link;
};

/* A host range that has moved. */
struct traveller {
    const char *host;
    size_t bytes;
    uint64_t to_device, to_host; /* times */
    RB_ENTRY(traveller) by_range;
    SLIST_ENTRY(traveller) link;
};

struct profiler {
    int level;           /* of the report; 0: none */
    struct trace *trace; /* or NULL */
    unsigned number;     /* of the device, in this process */
    atomic_uint queues;
    unsigned pools;
    uint64_t opened_at;
    atomic_bool steady; /* a kernel has run often */

    struct tally rows[FIXED_ROWS];
    STAILQ_HEAD(, tally) kernels;
    STAILQ_HEAD(, gauge) gauges;
    RB_HEAD(travellers, traveller) by_range;
    SLIST_HEAD(, traveller) travellers;
    size_t traveller_count;
};

/* To standard error. */
void report_piece(const struct label *queue, const char *what, const struct figures *figures,
                  const char *failure);
void report_summary(const struct profiler *profiler, const ferry_device *device);

#endif
