/* The comparisons with CUDA. Each opens and closes the hand-written side for itself. */
#ifndef BENCH_PEERS_CUDA_MEASURES_H
#define BENCH_PEERS_CUDA_MEASURES_H

#include "bench/harness/measure.h"
#include "bench/harness/workload.h"
#include "bench/peers/cuda/by_hand.h"

extern const struct measure pinned_stream_measure;
extern const struct measure malloc_stream_measure;
extern const struct measure alloc_measure;
extern const struct measure driver_launch_measure;
extern const struct measure pinning_measure;

/* by_hand_open() on the rig's GPU. */
void open_rival(const struct rig *rig);

#endif
