/* ferry's pipeline, as the library shapes it, against a hand-written one at its best shape. */
#ifndef BENCH_PEERS_RACE_H
#define BENCH_PEERS_RACE_H

#include "bench/harness/workload.h"

struct rival {
    size_t least_depth, most_depth;

    /* Makes the buffers for a shape, in place of the last. False if the device has no room. */
    bool (*prepare)(size_t chunk, size_t depth);

    /* Takes every item through the light kernel, and returns when `out` is complete. */
    void (*stream)(const void *in, void *out, size_t bytes);
};

/* The two workloads are of the rig's size, and may be the same. `target` is the least share of the
 * rival's throughput that ferry should reach. */
void race(const struct rig *rig, struct report *report, const struct workload *ours,
          const struct rival *rival, const struct workload *theirs, double target);

#endif
