/* The disk cache of compiled kernels. It is disposable: any failure counts as a miss. No lock is
 * needed. */
#ifndef ASYNC_COMPILE_DISK_CACHE_H
#define ASYNC_COMPILE_DISK_CACHE_H

#include "async/os/file.h"

struct cache_key {
    uint64_t high, low;
};

/* Folds more bytes into a key, which starts as zeros. */
void cache_key_add(struct cache_key *key, const void *bytes, size_t size);

static inline bool cache_keys_equal(struct cache_key a, struct cache_key b)
{
    return a.high == b.high && a.low == b.low;
}

/* Returns false on a miss. On a hit, the caller frees `entry->bytes`. */
bool cache_load(struct cache_key key, struct blob *entry);

/* Replaces any entry with that key. */
void cache_store(struct cache_key key, struct blob entry);

#endif
