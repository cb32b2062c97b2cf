/* What the devices behind a driver share: `opencl` and `cuda` supply a struct driver, and this
 * folder does the rest. Each queue has a stream, which runs its work in order.
 *
 * A driver is never called with the engine's lock held, so it may be slow. It is called from any
 * thread, and from several at once, but for one stream from one at a time.
 */
#ifndef ASYNC_BACKEND_ACCELERATOR_ACCELERATOR_H
#define ASYNC_BACKEND_ACCELERATOR_ACCELERATOR_H

#include "async/core/device.h"

struct accelerator;

TAILQ_HEAD(flight_list, flight);

/* `rows` runs of `bytes`, a pitch apart on each side. Neither is 0, and with several rows no pitch
 * is less than `bytes`. A place with no region is host memory that is_direct(), and at most one
 * is. A place with a region is this device's, or one that is_peer(). */
struct transfer {
    struct mem_ref to, from;
    size_t bytes, rows, to_pitch, from_pitch;
};

/* A failure sets the thread's error. FERRY_DEVICE_LOST loses the device, and so does any failure
 * of event_wait(). Any other fails only the work that was being issued. */
struct driver {
    /* ---- Memory ---- */

    /* Sets `handle`, and with FERRY_POINTERS a `device_address` that is aligned to `max_align`. */
    ferry_status (*alloc)(struct accelerator *self, struct region *region);
    void (*free)(struct accelerator *self, struct region *region);

    /* As in struct memory_provider. NULL if memory has no first-touch cost. */
    ferry_status (*warm)(struct accelerator *self, struct region *region, size_t offset,
                         size_t bytes);

    /* Whether a copy of this host range needs no staging, and returns without waiting. */
    bool (*is_direct)(struct accelerator *self, const void *host, size_t bytes);

    /* Whether copy() can name the memory of another device of this driver. May be NULL. */
    bool (*is_peer)(struct accelerator *self, struct accelerator *other);

    /* A direct upload reads the host's memory in its turn on the stream, and never sooner. */
    bool reads_in_turn;

    /* ---- Streams. None of these waits, but event_wait() and finish(). ---- */

    ferry_status (*stream_create)(struct accelerator *self, void **stream);
    void (*stream_destroy)(struct accelerator *self, void *stream);

    /* An event for all that the stream has been given, which will end with no further call.
     * `*event` is NULL, or an old one that has ended, to reuse or release. */
    ferry_status (*record)(struct accelerator *self, void *stream, void **event);
    ferry_status (*event_wait)(struct accelerator *self, void *event);
    void (*event_destroy)(struct accelerator *self, void *event);

    /* Waits for all that the stream has been given, when no event could be recorded for that. */
    void (*finish)(struct accelerator *self, void *stream);

    /* The stream's later work waits for an event of another stream. */
    ferry_status (*follow)(struct accelerator *self, void *stream, void *event);

    ferry_status (*copy)(struct accelerator *self, void *stream, const struct transfer *transfer);

    /* A COMMAND_LAUNCH. Without FERRY_POINTERS a pointer's value is 0 or is for
     * accelerator_mem_ref().
     */
    ferry_status (*launch)(struct accelerator *self, void *stream, const struct command *command);

    /* Brackets the user's function of ferry_native(). The first sets `call->context`, and may
     * replace `call->stream`; the second, which may be NULL, follows only if it succeeded. */
    ferry_status (*native_begin)(struct accelerator *self, ferry_native_call *call);
    void (*native_end)(struct accelerator *self);
};

/* A kind's struct begins with this. */
struct accelerator {
    ferry_device device;
    const struct driver *driver;
    char name[32];

    pthread_mutex_t regions_lock;
    LIST_HEAD(, device_region) regions;

    /* For the moves of other devices' queues: see `copy_sync` in struct memory_provider. */
    pthread_mutex_t reaching;
    struct stream *own_stream;

    struct flight_list spare_flights; /* under the engine's lock */
};

static inline struct accelerator *accelerator_of(ferry_device *device)
{
    return CONTAINER_OF(device, struct accelerator, device);
}

/* The first step of a kind's open(). It names the device "KIND:INDEX", and fills in the functions
 * of `memory`. That leaves to the kind: the features and sizes of `memory` (capacity, max_buffer
 * and max_align, which is 2 MiB at most), and `pinned`. */
void accelerator_init(struct accelerator *self, const struct driver *driver, unsigned index);

/* The first step of a kind's close(), even after an open() that failed. */
void accelerator_release(struct accelerator *self);

/* Fills in `pinned` as huge pages that are touched, and then given to the kind's pin(). */
void accelerator_pin_pages(struct accelerator *self);

/* The place of a device address, which may be just past its region. The region is NULL if the
 * address is in none. Takes `regions_lock`. */
struct mem_ref accelerator_mem_ref(struct accelerator *self, uint64_t device_address);

/* Once is_direct() denies a range: returns when no copy that took it for direct is yet to be
 * issued. */
void accelerators_will_unpin(void);

/* With the lock. Loses the device, for the reason in this thread's error. */
void accelerator_lose(struct accelerator *self);

/* As in struct backend_ops. */
bool accelerator_is_direct(ferry_device *device, const void *host, size_t bytes);
bool accelerator_submit(ferry_device *device, struct command *command);
void accelerator_withdraw(ferry_device *device, ferry_queue *queue);
bool accelerator_follow(ferry_device *device, struct command *command);
void accelerator_forget(ferry_device *device, ferry_queue *queue);

#define ACCELERATOR_OPERATIONS                                                                     \
    .submit = accelerator_submit, .withdraw = accelerator_withdraw, .follow = accelerator_follow,  \
    .forget = accelerator_forget, .is_direct = accelerator_is_direct

#endif
