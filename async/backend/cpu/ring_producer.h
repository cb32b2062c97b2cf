/* The host's side of the ring. The caller holds the engine lock, unless a comment says
 * otherwise. */
#ifndef ASYNC_BACKEND_CPU_RING_PRODUCER_H
#define ASYNC_BACKEND_CPU_RING_PRODUCER_H

#include "async/backend/cpu/ring.h"
#include "async/core/device.h"
#include "async/runtime/event_loop.h"

struct ring_producer {
    ferry_device *device;
    struct ring *ring;
    struct completion_source completions;
    struct watch doorbell;
    int doorbell_fd;

    /* Called when the runner has closed the doorbell (`reason` is NULL) or has written invalid
     * values to the ring. It may be called more than once. */
    void (*broken)(struct ring_producer *producer, const char *reason);

    /* The host's private copy of the ring's state, which no kernel can change. */
    uint64_t submitted, collected, notify_at, timed_until;
    size_t position, bytes_in_flight;
    int core;
    struct inflight_op {
        struct command *command;
        uint32_t position;
        bool withdrawn;
    } inflight[RING_ENTRIES];
};

/* Call both without the engine lock. `ring` must start as zeros. `*doorbell` receives the runner's
 * end of the socket, which the caller closes. A closed producer may be opened again. */
ferry_status producer_open(struct ring_producer *producer, ferry_device *device, struct ring *ring,
                           void (*broken)(struct ring_producer *producer, const char *reason),
                           int *doorbell);
void producer_close(struct ring_producer *producer);

/* These implement `submit` and `withdraw` of struct backend_ops. */
bool producer_submit(struct ring_producer *producer, struct command *command);
void producer_withdraw(struct ring_producer *producer, ferry_queue *queue);

/* Returns the launch that a runner is running, or NULL. Call engine_catch_up() first. */
struct command *producer_running(struct ring_producer *producer);

/* Call it when the runners are gone. Marks the device as lost, and fails every command in
 * flight. */
void producer_lose(struct ring_producer *producer, struct failure *failure);

#endif
