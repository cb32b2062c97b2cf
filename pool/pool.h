/* A pool: buffers out of regions, reused once the work that named them has ended.
 *
 * It knows no queue and no device. It is handed a source of regions, and a way to test and
 * await a signal.
 */
#ifndef POOL_POOL_H
#define POOL_POOL_H

#include "pool/backing/extent.h"
#include "pool/buffer.h"
#include "pool/fast_cache.h"
#include "pool/quarantine.h"

#include <pthread.h>

/* From this size, a buffer is worth a region of its own. */
#define LARGE_BUFFER (2 * MIB)

/* What a pool needs of the layer that has the queues and the threads. */
struct pool_runtime {
    /* Takes no lock, and may be late to see an end that nobody has awaited. */
    bool (*ended)(ferry_signal signal);

    /* FERRY_OK however the work ended, FERRY_PENDING, or FERRY_BUSY with the error set if the
     * work waits for the calling thread. Called with no lock held. */
    ferry_status (*await)(ferry_signal signal, double timeout);

    /* Calls `function` for each slice of `bytes`, on several threads, and returns when all have.
     * Called with no lock held. */
    void (*split)(void (*function)(void *user, size_t offset, size_t bytes), void *user,
                  size_t bytes, size_t slice);

    /* Zeroes a buffer's stale bytes, before its address is told. Called with no lock held. */
    ferry_status (*zero)(struct buffer *buffer);
};

/* See guard.h. With either, no buffer is reused as it stands. */
enum pool_check {
    CHECK_NONE,
    CHECK_REDZONES,

    /* Each buffer is a block of the heap, which a tool watches. It takes its bytes of the pool all
     * the same, so that limits and figures are as in any other run. */
    CHECK_HEAP
};

struct ferry_pool {
    struct memory_provider *provider;
    const struct pool_runtime *runtime;
    size_t limit;

    /* If set, told of each change of `in_use`, with the lock held. */
    void (*watch)(const ferry_pool *pool, void *watcher);
    void *watcher;

    /* Set before the first allocation, if at all. */
    enum pool_check check;
    bool debug; /* FERRY_DEBUG */

    /* For CHECK_REDZONES: tells of damage that no call can be failed for. */
    void (*print)(const char *format, ...) __attribute__((format(printf, 1, 2)));

    /* For CHECK_HEAP: calls free() the moment that the last use ends. False if it cannot. */
    bool (*free_after)(void *heap, const ferry_signal *uses, size_t count);

    struct fast_cache fast_cache;

    pthread_mutex_t lock;   /* for all below */
    pthread_cond_t changed; /* a resize or a loan has ended, or a free was awaited */

    struct buffer_list held;         /* not yet freed, or on the shelf */
    struct buffer_list pending_free; /* freed, oldest first, but work may still name them */
    struct buffer_list cached;       /* freed and ready for reuse, newest first */
    struct quarantine quarantine;
    size_t in_use, peak, scratch_bytes, pending_free_bytes, cached_count;
    uint64_t buffers, frees;
    unsigned waiting; /* threads that any free may satisfy; they have closed the shelf */

    struct extents extents;
    struct arena *arena;
    TAILQ_HEAD(region_list, region) regions;
    size_t reserved;
    size_t reserve_due;                   /* asked for at creation, and not yet obtained */
    uint64_t device_allocations, growths; /* the latter without the reserve */
    bool resizing;                        /* a thread is adding or giving back a region */
    unsigned warming; /* threads that are warming a slice; a resize waits for them */
};

/* Obtains no memory yet: see pool_warm_step(). */
ferry_status pool_init(ferry_pool *pool, struct memory_provider *provider,
                       const struct pool_runtime *runtime, const ferry_pool_options *options);

/* Frees the buffers that are still held, waits for all work on them, and gives back all. */
void pool_release(ferry_pool *pool);

ferry_status pool_alloc(ferry_pool *pool, size_t bytes, size_t align, enum owner owner,
                        struct buffer **buffer);

/* A handle for `bytes` at a device address. The pool keeps track of it, but does not count it. */
ferry_status pool_adopt(ferry_pool *pool, uint64_t address, size_t bytes, struct buffer **buffer);

/* Whether such a buffer is held, or work still names one. */
bool pool_has_adopted(ferry_pool *pool);
void pool_free(struct buffer *buffer);

/* Whether `test` holds for any use of a buffer, freed or not. */
bool pool_any_use(ferry_pool *pool, bool (*test)(ferry_signal use));

#endif
