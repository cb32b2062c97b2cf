/* The comparisons with bare MPI. */
#ifndef BENCH_PEERS_MPI_MEASURES_H
#define BENCH_PEERS_MPI_MEASURES_H

#include "bench/harness/measure.h"

extern const struct measure transfers_measure;
extern const struct measure remote_launch_measure;
extern const struct measure remote_idle_measure;
extern const struct measure scaling_measure;

/* What a user of "mpi:1" gets. It is measured beside the rig's own device. */
#define USUAL_DEVICE "mpi:1/process"

/* A copy of the rig with that device open, until rig_close(). */
struct rig remote_open(const struct rig *rig, const char *name);

#endif
