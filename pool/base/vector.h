/* An array that grows and keeps its room, so that a steady state allocates nothing. */
#ifndef POOL_BASE_VECTOR_H
#define POOL_BASE_VECTOR_H

#include "pool/base/base.h"

/* Zero is an empty one. free() the items. */
#define VECTOR(type)                                                                               \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

/* Makes room for `more` items. False, with the error set, if the host is out of memory. */
#define VECTOR_RESERVE(vector, more)                                                               \
    ((more) <= (vector)->capacity - (vector)->count ||                                             \
     vector_grow(&(vector)->items, &(vector)->capacity, (vector)->count + (more),                  \
                 sizeof(__typeof__(*(vector)->items))))

/* After room has been made. */
#define VECTOR_PUSH(vector) ((vector)->items[(vector)->count++])

/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is a declarator. */
#define VECTOR_FOREACH(item, vector)                                                               \
    for (__typeof__((vector)->items + 0) item = (vector)->items,                                   \
                                         item##_end = item ? item + (vector)->count : NULL;        \
         item != item##_end; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

bool vector_grow(void *items, size_t *capacity, size_t wanted, size_t item_bytes);

#endif
