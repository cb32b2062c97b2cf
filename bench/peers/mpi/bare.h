/* What MPI does between two ranks with no ferry: blocking sends and receives. */
#ifndef BENCH_PEERS_MPI_BARE_H
#define BENCH_PEERS_MPI_BARE_H

#include "bench/harness/workload.h"
#include "bench/peers/mpi/ranks.h"

/* Seconds, to the peer and from it. */
struct both_ways {
    double up, down;
};

/* Sends the input to the peer and takes it back as the output, in messages of `up` and `down`
 * bytes, and verifies that. */
struct both_ways bare_streams(const struct workload *work, size_t up, size_t down);

/* Each has the peer take the first item through `count` steps, verifies it, and returns the
 * seconds per step. In the first the item goes there and back for each step; in the second a
 * message asks for each, and only the last is answered. */
double bare_ping_pong(const struct workload *work, uint32_t count);
double bare_one_way(const struct workload *work, uint32_t count);

/* The peer's side of those three. */
void bare_answer(const struct instruction *instruction);

#endif
