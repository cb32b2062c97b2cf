/* The parameters of a kernel, as far as its text tells. Nothing here needs the lock. */
#ifndef ASYNC_COMPILE_SIGNATURE_H
#define ASYNC_COMPILE_SIGNATURE_H

#include "pool/base/base.h"

#define MAX_PARAMETERS 255

enum type {
    TYPE_UNKNOWN,
    TYPE_I32,
    TYPE_U32,
    TYPE_I64,
    TYPE_U64,
    TYPE_F32,
    TYPE_F64,
    TYPE_UNPASSABLE, /* a struct, say */
    TYPE_POINTER
};

struct signature {
    bool known;
    size_t count;
    uint8_t types[MAX_PARAMETERS]; /* some may be TYPE_UNKNOWN */
};

/* Looks in the preprocessed `text` of the file `origin` for the FERRY_KERNEL called `wanted`, or
 * for its only one if that is NULL, and sets `*name` to a copy of its name, to free() even after a
 * failure. Any other function that is asked for has an unknown signature. */
ferry_status signature_find(const char *text, const char *origin, const char *wanted, char **name,
                            struct signature *signature);

#endif
