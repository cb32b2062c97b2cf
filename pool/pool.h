/* A pool allocates buffers from regions, and reuses a freed buffer's memory once all work that uses
 * the buffer has ended.
 *
 * A pool knows nothing of queues or devices. It is given a memory provider, which supplies regions,
 * and a `struct pool_runtime`, with which it tests and waits for signals.
 */
#ifndef POOL_POOL_H
#define POOL_POOL_H

#include "pool/backing/extent.h"
#include "pool/buffer.h"
#include "pool/fast_cache.h"
#include "pool/quarantine.h"

#include <pthread.h>

/* A buffer of this size or more is worth a region of its own. */
#define LARGE_BUFFER (2 * MIB)

/* The functions that a pool needs from async/, which has the queues and the threads. */
struct pool_runtime {
    /* Whether the signal's work has ended. Takes no lock. If no thread has waited for the work,
     * this may still return false for a while after the work ends. */
    bool (*ended)(ferry_signal signal);

    /* Waits for a signal. Returns FERRY_OK if the work has ended, even with a failure;
     * FERRY_PENDING on a timeout; or FERRY_BUSY, with the error set, if the work is waiting for the
     * calling thread. Called with no lock held. */
    ferry_status (*await)(ferry_signal signal, double timeout);

    /* Calls `function` for each slice of `bytes`, on several threads, and returns when all the
     * calls have returned. Called with no lock held. */
    void (*parallel_for)(void (*function)(void *user, size_t offset, size_t bytes), void *user,
                         size_t bytes, size_t slice);

    /* Zeroes a buffer's stale bytes before the user is told its address. Called with no lock
     * held. */
    ferry_status (*zero)(struct buffer *buffer);
};

/* How a pool detects misuse of its buffers: see redzone.h. With either check, freed buffers are not
 * cached. */
enum pool_check {
    CHECK_NONE,
    CHECK_REDZONES,

    /* Each buffer is a heap block, which AddressSanitizer or Valgrind checks. The buffer still
     * takes up its bytes in the pool, so that limits and statistics are the same as in any other
     * run. */
    CHECK_HEAP
};

struct ferry_pool {
    struct memory_provider *provider;
    const struct pool_runtime *runtime;
    size_t limit;

    /* If set, called after each change of `in_use`, with the pool lock held. */
    void (*on_change)(const ferry_pool *pool, void *user);
    void *on_change_user;

    /* These default to off. Set them only before the first allocation. */
    enum pool_check check;
    bool debug; /* FERRY_DEBUG */

    /* For CHECK_REDZONES: reports damage that is found when there is no call to fail. */
    void (*print)(const char *format, ...) __attribute__((format(printf, 1, 2)));

    /* For CHECK_HEAP: arranges to free() `heap` as soon as all of `uses` have ended. Returns false
     * if it cannot. */
    bool (*free_after)(void *heap, const ferry_signal *uses, size_t count);

    struct fast_cache fast_cache;

    pthread_mutex_t lock; /* the pool lock, which protects all the fields below */

    /* Broadcast when a resize, the warming of a slice or a pass over the quarantine ends, when
     * scratch memory is freed, and on any free while `waiting` is not 0. */
    pthread_cond_t changed;

    struct buffer_list held;         /* not yet freed, or in the fast cache */
    struct buffer_list pending_free; /* freed, but work may still use them; oldest first */
    struct buffer_list cached;       /* freed and ready for reuse; newest first */
    struct quarantine quarantine;
    size_t in_use, peak, scratch_bytes, pending_free_bytes, cached_count;
    uint64_t buffers, frees;
    unsigned waiting; /* threads waiting for any free; they have closed the fast cache */

    struct extents extents;
    struct arena *arena;
    TAILQ_HEAD(region_list, region) regions;
    size_t reserved;
    size_t reserve_left;         /* reserve that is not yet allocated */
    uint64_t device_allocations; /* regions requested from the provider */
    uint64_t growths;            /* times that the pool grew, other than for its reserve */
    bool resizing;               /* a thread is adding or releasing a region */
    unsigned warming;            /* threads that are warming a slice; a resize waits for them */
};

/* Initializes a pool, but allocates no region yet: see pool_warm_step(). */
ferry_status pool_init(ferry_pool *pool, struct memory_provider *provider,
                       const struct pool_runtime *runtime, const ferry_pool_options *options);

/* Frees the buffers that are still held, waits for all work on them, and returns all memory to the
 * provider. */
void pool_release(ferry_pool *pool);

/* Like ferry_alloc(), but for any owner. Returns the buffer's record. */
ferry_status pool_alloc(ferry_pool *pool, size_t bytes, size_t align, enum owner owner,
                        struct buffer **buffer);

/* Makes a buffer for `bytes` of existing memory at a device address. The pool tracks the buffer's
 * uses, but does not count it toward its limit or statistics. */
ferry_status pool_adopt(ferry_pool *pool, uint64_t address, size_t bytes, struct buffer **buffer);

/* Whether an adopted buffer is still held, or is freed but still used by work. */
bool pool_has_adopted(ferry_pool *pool);

/* Frees a buffer of any owner. It never waits for work, so the caller may hold other locks. */
void pool_free(struct buffer *buffer);

/* Whether `test` is true for any use of any of the pool's buffers, freed or not. */
bool pool_any_use(ferry_pool *pool, bool (*test)(ferry_signal use));

#endif
