/* The kernel whose launches are timed. It takes a pointer and 15 integers, and adds their weighted
 * sum to the total at the pointer, so that an argument lost or out of place shows. */
#ifndef BENCH_PEERS_CONTENDERS_TALLY_H
#define BENCH_PEERS_CONTENDERS_TALLY_H

#include "bench/peers/contenders/serve.h"

enum {
    TALLY_VALUES = 15,
    ROUND_TRIPS = 16,   /* between two looks at the clock */
    BACK_TO_BACK = 1000 /* launches before one wait */
};

/* For kernels that are built from text. `number` is the 64-bit type. */
#define TALLY_TEXT                                                                                 \
    "number a, number b, number c, number d, number e, number f, number g, number h, number i,\n"  \
    "number j, number k, number l, number m, number n, number o)\n"                                \
    "{\n"                                                                                          \
    "    *total += a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j +\n" \
    "              11 * k + 12 * l + 13 * m + 14 * n + 15 * o;\n"                                  \
    "}\n"

/* Fills in the integers of the next launch, which differ from the last one's. */
void tally_next(uint64_t values[TALLY_VALUES]);

/* Exits unless `total`, which began at 0, is that of all launches so far. */
void tally_verify(uint64_t total);

#endif
