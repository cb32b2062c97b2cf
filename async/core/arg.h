/* What a ferry_arg holds. The functions that make one cannot return an error, so a misuse is stored
 * as an ARG_INVALID, and the call that receives the argument reports it. */
#ifndef ASYNC_CORE_ARG_H
#define ASYNC_CORE_ARG_H

#include "async/compile/signature.h"

#include <string.h>

/* The values are far from zero, so that an uninitialised ferry_arg is noticed. */
enum arg_kind {
    ARG_SCALAR = 0x46455200, /* ferry_i32(), ferry_f64() and the like */
    ARG_ADDRESS,             /* ferry_address() */
    ARG_BUFFER,              /* ferry_at() */
    ARG_USES,                /* ferry_uses(): a buffer that is not passed to the kernel */
    ARG_VALUE,               /* ferry_value() */
    ARG_RANGE,   /* a host range: ferry_in(), ferry_out(), ferry_inout(), ferry_nocopy() */
    ARG_PRESENT, /* ferry_present() */
    ARG_INVALID  /* a modifier such as ferry_once() was given the wrong kind */
};

enum direction { TO_DEVICE = 1 << 0, TO_HOST = 1 << 1 };

/* Set by ferry_once() and ferry_unique(). */
enum rule { RULE_ONCE = 1 << 0, RULE_UNIQUE = 1 << 1 };

/* Whether a range holds pointers to follow: none, those of ferry_rows(), or those of
 * ferry_deep(). */
enum depth { DEPTH_FLAT, DEPTH_ROWS, DEPTH_STRUCTS };

/* This is read in place, through arg_view(), because copying each argument would take a tenth of
 * the time of a launch. */
struct __attribute__((may_alias)) arg {
    enum arg_kind kind;
    uint8_t type;                     /* enum type, as the kernel gets it */
    uint8_t directions, rules, depth; /* of a range */
    union {
        uint64_t bits; /* a scalar, in the first bytes; or a device address */
        ferry_buffer buffer;
        char *host;
        const char *error;
    };
    size_t bytes, align;
    size_t offset, copied_bytes; /* a range's section; for ARG_BUFFER, the offset in the buffer */
    union {
        const ferry_row *rows;
        const ferry_layout *layout;
    };
    size_t row_count;
};

_Static_assert(sizeof(struct arg) <= sizeof(ferry_arg), "an argument fits its public form");

static inline const struct arg *arg_view(const ferry_arg *packed)
{
    return (const struct arg *)packed;
}

/* Sets the error for an argument of a kind that the call cannot take, and returns FERRY_INVALID.
 * `wanted` completes the message "it is not ...". */
ferry_status arg_refuse(const struct arg *arg, const char *wanted);

/* Checks a host range's address and size, its alignment, and that its section lies inside it. */
ferry_status arg_check_range(const struct arg *arg);

#endif
