/* A growable array. It keeps its capacity when emptied, so a steady state allocates nothing. */
#ifndef POOL_BASE_VECTOR_H
#define POOL_BASE_VECTOR_H

#include "pool/base/base.h"

/* A zeroed vector is empty. To release a vector, free() its `items`. */
#define VECTOR(type)                                                                               \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

/* Makes room for `more` items. Returns false, with the error set, if the host is out of memory. */
#define VECTOR_RESERVE(vector, more)                                                               \
    ((more) <= (vector)->capacity - (vector)->count ||                                             \
     vector_grow(&(vector)->items, &(vector)->capacity, (vector)->count + (more),                  \
                 sizeof(__typeof__(*(vector)->items))))

/* Appends an item and yields it, for the caller to assign. Call VECTOR_RESERVE() first. */
#define VECTOR_PUSH(vector) ((vector)->items[(vector)->count++])

/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is a declarator. */
#define VECTOR_FOREACH(item, vector)                                                               \
    for (__typeof__((vector)->items + 0) item = (vector)->items,                                   \
                                         item##_end = item ? item + (vector)->count : NULL;        \
         item != item##_end; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Used only by VECTOR_RESERVE(). `items` is the address of the vector's pointer. */
bool vector_grow(void *items, size_t *capacity, size_t wanted, size_t item_bytes);

#endif
