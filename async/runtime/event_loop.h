/* The libuv loop, on a thread of its own. It waits for what no thread should sit and wait for:
 * descriptors, timeouts, and the devices' alerts and deaths. */
#ifndef ASYNC_RUNTIME_EVENT_LOOP_H
#define ASYNC_RUNTIME_EVENT_LOOP_H

#include "async/runtime/engine.h"

#include <uv.h>

/* Both without the lock. Every watch is closed before the stop. */
ferry_status event_loop_start(void);
void event_loop_stop(void);

/* A descriptor to read and a timer, which any thread may arm. The fields are the loop's. */
struct watch {
    void (*fire)(struct watch *watch);
    int fd;
    bool want_readable, want_closed;
    uint64_t want_deadline;

    uv_poll_t poll;
    uv_timer_t timer;
    int handles, error;
    bool polling, changed;
    struct event settled; /* opened, or closed */
    TAILQ_ENTRY(watch) link;
};

/* Both without the lock, and not on the loop. `fd` is the library's own, as it becomes
 * non-blocking, or -1 for a timer alone. A watch of zeros may be closed too. */
ferry_status watch_open(struct watch *watch, int fd, void (*fire)(struct watch *watch));
void watch_close(struct watch *watch);

/* Calls `fire` once, on the loop and with the lock held, when the descriptor can be read or at
 * the deadline, give or take a millisecond. It replaces what was armed before. */
void watch_arm(struct watch *watch, bool readable, uint64_t deadline);

#endif
