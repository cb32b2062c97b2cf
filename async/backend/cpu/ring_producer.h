/* The host's side of the ring. */
#ifndef ASYNC_BACKEND_CPU_RING_PRODUCER_H
#define ASYNC_BACKEND_CPU_RING_PRODUCER_H

#include "async/backend/cpu/ring.h"
#include "async/core/device.h"
#include "async/runtime/event_loop.h"

struct channel {
    ferry_device *device;
    struct ring *ring;
    struct completion_source completions;
    struct watch doorbell;
    int doorbell_fd;

    /* The runner has hung up, or with a `reason` has written nonsense. It may be called often. */
    void (*broken)(struct channel *channel, const char *reason);

    /* The host's own account of the ring, which no kernel can change. */
    uint64_t submitted, collected, alert, timed_until;
    size_t position, bytes_in_flight;
    int core;
    struct flight {
        struct command *command;
        uint32_t position;
        bool withdrawn;
    } flights[RING_ENTRIES];
};

/* Both without the lock. `ring` starts as zeros. `*doorbell` is the runner's to close. A channel
 * that has been closed may be opened again. */
ferry_status channel_open(struct channel *channel, ferry_device *device, struct ring *ring,
                          void (*broken)(struct channel *channel, const char *reason),
                          int *doorbell);
void channel_close(struct channel *channel);

/* As in struct backend_ops. */
bool channel_submit(struct channel *channel, struct command *command);
void channel_withdraw(struct channel *channel, ferry_queue *queue);

/* The launch that the runner is on, or NULL. Catch up first. */
struct command *channel_running(struct channel *channel);

/* The runner is gone: ends all that is in flight, and loses the device. */
void channel_lose(struct channel *channel, struct failure *failure);

#endif
