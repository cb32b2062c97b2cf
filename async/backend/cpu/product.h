/* What a source file is built into, whether just now or earlier. No lock is needed. */
#ifndef ASYNC_BACKEND_CPU_PRODUCT_H
#define ASYNC_BACKEND_CPU_PRODUCT_H

#include "async/backend/cpu/compiler.h"
#include "async/backend/cpu/loops/prepare.h"

/* Zero is none. free() `entry.bytes`, which the other parts point into. */
struct product {
    struct cache_key key;
    struct blob entry;         /* as the cache holds it */
    struct blob inputs;        /* the records of a struct inputs */
    struct blob text, object;  /* preprocessed, and linked */
    struct cache_key prepared; /* of the text that the compiler was given */
    bool is_checkable;         /* `inputs` is complete */
};

/* Covers all that a product depends on, other than its inputs. */
struct cache_key product_key(const struct recipe *recipe, struct loop_options loops);

/* Whether a build with that key would give the same now. */
bool product_is_current(const struct product *product, struct cache_key key);

/* Copies `current` if that is not NULL, or else takes the cache's entry, or else builds. Release
 * `product` even after a failure. */
ferry_status product_get(const struct recipe *recipe, struct loop_options loops,
                         const struct product *current, struct product *product,
                         struct loop_findings *findings);

#endif
