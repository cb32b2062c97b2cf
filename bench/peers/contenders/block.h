/* What the allocators' jobs share. */
#ifndef BENCH_PEERS_CONTENDERS_BLOCK_H
#define BENCH_PEERS_CONTENDERS_BLOCK_H

#include "bench/peers/contenders/serve.h"

enum { PAIRS = 1000 }; /* of an alloc and a free, between two looks at the clock */

/* Exits unless two blocks that are held at once each keep what is written to them. */
void block_verify(void *one, void *other, size_t bytes);

#endif
