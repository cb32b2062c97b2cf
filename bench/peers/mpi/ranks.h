/* Rank 0 measures, and tells the other ranks what to be. They are ferry's servers or else bare
 * peers, never both, so that neither side's polling costs the other anything. */
#ifndef BENCH_PEERS_MPI_RANKS_H
#define BENCH_PEERS_MPI_RANKS_H

#include <stddef.h>

enum { ROOT = 0, PEER = 1 };
enum { TAG_INSTRUCTION, TAG_BARE };

enum task { TASK_SERVE, TASK_QUIT, TASK_STREAMS, TASK_PING_PONG, TASK_ONE_WAY };

struct instruction {
    enum task task;
    size_t count;    /* of bytes in a stream, or else of messages */
    size_t up, down; /* the bytes in a stream's messages, to the peer and from it */
};

int ranks_count(void);

/* For the other ranks: waits, mostly asleep, for the next instruction. */
struct instruction ranks_await(void);

/* The rest is for the root. ranks_serve() makes the other ranks servers, if they are not yet. */
void ranks_serve(void);

/* These dismiss the servers, so all of their devices must be closed. */
void ranks_instruct_peer(struct instruction instruction);
void ranks_quit(void);

#endif
