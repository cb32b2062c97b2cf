/* Running the C compiler on a kernel file. No lock is needed. */
#ifndef ASYNC_DEVICE_CPU_COMPILER_H
#define ASYNC_DEVICE_CPU_COMPILER_H

#include "async/device/cache.h"

/* What becomes of a FERRY_FOR. */
enum build {
    BUILD_PLAIN,
    BUILD_THREADED, /* some are shared among the device's threads */
    BUILD_CHECKED,  /* run through <ferry/kernel/cpu/hooks.h>, as is every store */

    /* Added to one of the first two: it calls the AddressSanitizer that the program has. */
    BUILD_SANITIZED = 4
};

/* `text` is the file's, and `origin` its name in messages. The key covers the defines, the
 * compiler, its flags and the CPU. What compiler_build() is given is the caller's to add. */
ferry_status compiler_preprocess(const char *text, const char *origin,
                                 const ferry_kernel_options *options, enum build build,
                                 struct blob *preprocessed, struct cache_key *key);

ferry_status compiler_build(struct blob preprocessed, const char *origin, enum build build,
                            struct blob *object);

#endif
