/* Running the C compiler on a kernel file. No lock is needed. */
#ifndef ASYNC_BACKEND_CPU_COMPILER_H
#define ASYNC_BACKEND_CPU_COMPILER_H

#include "async/backend/cpu/inputs.h"
#include "async/compile/disk_cache.h"

/* What becomes of a FERRY_FOR. */
enum build {
    BUILD_PLAIN,
    BUILD_THREADED, /* some are shared among the device's threads */
    BUILD_CHECKED,  /* run through <ferry/kernel/cpu/hooks.h>, as is every store */

    /* Added to one of the first two: it calls the AddressSanitizer that the program has. */
    BUILD_SANITIZED = 4
};

/* What is to be built. */
struct recipe {
    const char *text;
    const char *origin; /* its name in messages */
    const char *file;   /* its real path; NULL for a text or a pipe */
    const ferry_kernel_options *options;
    enum build build;
};

/* Adds the file's path, its text and the defines to a key. */
void recipe_add_source(const struct recipe *recipe, struct cache_key *key);

/* Covers the recipe, the compiler's name, flags and environment, and the CPU. It runs nothing. */
struct cache_key compiler_key(const struct recipe *recipe);

/* Both add what they depend on to `inputs`. free() their results, even after a failure. */
ferry_status compiler_preprocess(const struct recipe *recipe, struct blob *preprocessed,
                                 struct inputs *inputs);
ferry_status compiler_build(struct blob preprocessed, const char *origin, enum build build,
                            struct blob *object, struct inputs *inputs);

#endif
