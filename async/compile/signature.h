/* Finds a kernel's parameter types in its source text. No lock is needed. */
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

/* Finds the FERRY_KERNEL named `wanted` in the preprocessed `text` of the file `origin`. If
 * `wanted` is NULL, finds the file's only kernel. Sets `*name` to a copy of the name, which the
 * caller frees even after a failure. If `wanted` is not marked FERRY_KERNEL, its signature is
 * unknown. */
ferry_status signature_find(const char *text, const char *origin, const char *wanted, char **name,
                            struct signature *signature);

#endif
