/* The actions of a script for forger.c. Each one forges something that a worker tells the
 * library. */
#ifndef FERRY_TESTS_FORGER_H
#define FERRY_TESTS_FORGER_H

#include <stdint.h>

enum forgery {
    FORGE_FINISHED, /* adds `small` to the count of finished ring entries */
    FORGE_WORD,     /* stores `value` in word `small` of the worker's half of the ring */
    FORGE_FAULT,    /* records a fault: signal `small` at the address `value` */
    FORGE_TIMES,    /* sets every entry's start or end time to `value` */
    FORGE_REPLY,    /* replies with status `small`, `value` and an unterminated message */
    FORGE_BAD_SIZE, /* sends a reply of `value` bytes */
    FORGE_DOORBELL, /* rings the doorbell `small` times */
    FORGE_END,      /* crashes, or exits with `small` */
    FORGERIES
};

struct __attribute__((packed)) action {
    uint8_t forgery;
    int8_t small;
    uint64_t value;
};

#endif
