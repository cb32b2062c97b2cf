/* Devices: the table of operations that each kind fills in, and what all of them have. */
#ifndef ASYNC_CORE_DEVICE_H
#define ASYNC_CORE_DEVICE_H

#include "async/core/kernel.h"
#include "async/core/queue.h"
#include "async/core/range_table.h"
#include "pool/pool.h"

struct device_variant {
    char name[32]; /* "" for the kind's plain name */
    char description[256];
};

/* A device's memory is a struct memory_provider, and it tells of finished work through a struct
 * monitor. Neither asks that the host can touch the memory or runs the work. */
struct backend_ops {
    const char *name, *description;
    size_t size; /* of its struct, which begins with a ferry_device and starts as zeros */

    /* Up to submit(), all are called without the lock. */

    /* `variant` is what follows a colon in the name, or "". FERRY_UNAVAILABLE, with the reason, if
     * that cannot be opened here. A kind without a list() is only asked about "". */
    ferry_status (*probe)(const char *variant);

    /* Describes the variants one by one from index 0, and returns false when there are no more. A
     * kind that has none to give is listed under its plain name. May be NULL. */
    bool (*list)(size_t index, struct device_variant *variant);

    /* Fills in `memory`, `pinned` and `pid`. The close follows even if it fails. */
    ferry_status (*open)(ferry_device *device, const char *variant,
                         const ferry_device_options *options);

    /* No work is left, and all memory has been given back. */
    void (*close)(ferry_device *device);

    /* Fills in the kernel's name, entry, signature and `has_statics`. One call of this or of
     * unload() is made at a time. */
    ferry_status (*load)(ferry_device *device, const ferry_kernel_options *options,
                         ferry_kernel *kernel);

    /* Undoes one load(), even if it fails. A file goes with the last load of its kernels, and no
     * work names one of them then. The close undoes those that are left. */
    ferry_status (*unload)(ferry_device *device, const ferry_kernel *kernel);

    /* Brings a lost device back, up to device_regain(), while nothing loads. Called only if it is
     * FERRY_ISOLATED. */
    ferry_status (*restart)(ferry_device *device);

    /* Both NULL if pinning gains nothing. The second may wait for work on the range. */
    ferry_status (*pin)(ferry_device *device, void *host, size_t bytes, void **handle);
    void (*unpin)(ferry_device *device, void *host, void *handle);

    /* Whether it copies this host range with no staging. NULL if it is FERRY_HOST_VISIBLE. */
    bool (*is_direct)(ferry_device *device, const void *host, size_t bytes);

    /* Releases what the device keeps for a queue, which is idle. May be NULL. */
    void (*forget)(ferry_device *device, ferry_queue *queue);

    /* Whether it takes this move, which is otherwise the host's to do through `copy_sync`. Called
     * with the lock. NULL if it takes all, or is FERRY_HOST_VISIBLE. */
    bool (*can_copy)(ferry_device *device, const struct command *command);

    /* Takes a launch, native work, or a move unless it is FERRY_HOST_VISIBLE, to run after what it
     * took from the same queue. It must not block: with no room it returns false, and later calls
     * device_has_room(). It calls command_end() for all that it takes, even if it is lost. */
    bool (*submit)(ferry_device *device, struct command *command);

    /* Skips what it can of a failed queue's work, and ends that with the queue's failure. */
    void (*withdraw)(ferry_device *device, ferry_queue *queue);

    /* Has the device itself wait for `command->prior`, which it has taken, before what it takes
     * next from this queue. False if it cannot yet: see queue_offer_to_followers(). May be NULL. */
    bool (*follow)(ferry_device *device, struct command *command);
};

/* What a queue takes of the pinned pool to move much pageable memory. */
#define STAGING_BYTES (16 * MIB)

#define DEFAULT_DEVICE "process"

/* Ends with NULL. */
extern const struct backend_ops *const backends[];

struct ferry_device {
    const struct backend_ops *backend;
    struct memory_provider memory, pinned;
    int64_t pid;
    size_t cores;         /* that share a FERRY_FOR; 0 unless it is a CPU device of this rank */
    bool cores_given;     /* by the user, and not by default */
    bool copies_on_cores; /* those that run its kernels, so copies gain nothing from own queues */
    ferry_pool *pool;
    ferry_pool *staging; /* pinned; NULL if the host can touch its memory */
    struct map *map;
    struct profiler *profiler; /* or NULL */

    pthread_mutex_t pinning; /* for `pins` */
    struct range_table pins;

    pthread_mutex_t zeroing; /* for a buffer's stale bytes; taken before the engine's lock */
    ferry_queue *zero_queue; /* see zero.h; set under both locks, when it is first needed */

    pthread_mutex_t loading; /* for `kernels`, and held during a restart */
    SLIST_HEAD(, ferry_kernel) kernels;

    /* Under the engine's lock. */
    struct queue_list queues;
    struct queue_list wanting; /* those that found no room on the device */
    struct deferred admit;
    size_t notices;        /* callbacks of its signals that have not returned */
    struct event released; /* a queue has been, or the last notice */
    struct timeline_list spare_timelines;
    TAILQ_HEAD(, device_pool) pools;
    struct failure *lost;
    uint64_t launches;

    _Atomic uint64_t bytes_to_device, bytes_to_host;
};

/* Needs no lock. `name` is as for ferry_open(); the kind's probe() has accepted the variant. */
ferry_status device_find_backend(const char *name, const struct backend_ops **backend,
                                 char variant[32]);

/* For a probe() and an open(): the number that a variant spells, with "" for 0, or else UINT_MAX.
 */
unsigned variant_index(const char *variant);

/* For the open() of a CPU device, with the option of that name. Needs no lock. */
void device_use_cores(ferry_device *device, size_t cores);

/* The kind's submit(), tried again when there is room. */
bool device_submit(ferry_device *device, struct command *command);
void device_has_room(ferry_device *device);
void device_has_room_for(ferry_queue *queue); /* where each queue has room of its own */

/* Fails every queue. The device no longer touches any memory. */
void device_lose(ferry_device *device, struct failure *failure);

/* Queues may forget their failure from now on. */
void device_regain(ferry_device *device);

static inline ferry_device *device_of(const struct buffer *buffer)
{
    return buffer->pool->provider->owner;
}

/* Needs no lock. FERRY_INVALID if the buffer is another device's. */
ferry_status device_find_buffer(ferry_device *device, ferry_buffer handle, struct buffer **buffer);

#endif
