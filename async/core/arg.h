/* What a ferry_arg holds. Making one cannot fail, so a mistake is kept for the call to refuse. */
#ifndef ASYNC_CORE_ARG_H
#define ASYNC_CORE_ARG_H

#include "async/compile/signature.h"

#include <string.h>

/* Far from zero, so that an argument that was never made is noticed. */
enum arg_kind {
    ARG_SCALAR = 0x46455200,
    ARG_ADDRESS,
    ARG_BUFFER,
    ARG_USES,
    ARG_VALUE,
    ARG_RANGE,
    ARG_PRESENT,
    ARG_MISTAKE
};

enum direction { TO_DEVICE = 1 << 0, TO_HOST = 1 << 1 };

enum rule { RULE_ONCE = 1 << 0, RULE_UNIQUE = 1 << 1 };

enum depth { DEPTH_FLAT, DEPTH_ROWS, DEPTH_STRUCTS };

/* It is read in place, as a copy of each argument would be a tenth of a launch. */
struct __attribute__((may_alias)) arg {
    enum arg_kind kind;
    uint8_t type;                     /* enum type, as the kernel gets it */
    uint8_t directions, rules, depth; /* of a range */
    union {
        uint64_t bits; /* a scalar's bytes, from the first; an address */
        ferry_buffer buffer;
        char *host;
        const char *mistake;
    };
    size_t bytes, align;
    size_t offset, copied_bytes; /* the section of a range; `offset` is also that in a buffer */
    union {
        const ferry_row *rows;
        const ferry_layout *layout;
    };
    size_t row_count;
};

_Static_assert(sizeof(struct arg) <= sizeof(ferry_arg), "an argument fits its public form");

static inline const struct arg *arg_open(const ferry_arg *sealed)
{
    return (const struct arg *)sealed;
}

/* The refusal of an argument of a kind that the call cannot take. */
ferry_status arg_refuse(const struct arg *arg, const char *wanted);

/* Of a range: its place in memory, its alignment and its section. */
ferry_status arg_check_range(const struct arg *arg);

#endif
