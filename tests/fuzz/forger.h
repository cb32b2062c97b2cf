/* The script of forger.c: what a kernel says to the library in its worker's name. */
#ifndef FERRY_TESTS_FORGER_H
#define FERRY_TESTS_FORGER_H

#include <stdint.h>

enum forgery {
    FORGE_FINISHED, /* moves the count of finished commands by `small` */
    FORGE_WORD,     /* stores `value` in word `small` of the worker's half of the ring */
    FORGE_FAULT,    /* notes signal `small` at the address `value` */
    FORGE_TIMES,    /* gives every command `value` as a start or an end */
    FORGE_REPLY,    /* sends status `small` and `value`, with a message that has no end */
    FORGE_SCRAP,    /* sends a reply of `value` bytes */
    FORGE_DOORBELL, /* rings it `small` times */
    FORGE_END,      /* crashes, or exits with `small` */
    FORGERIES
};

struct __attribute__((packed)) step {
    uint8_t forgery;
    int8_t small;
    uint64_t value;
};

#endif
