/* A worker process, as the library sees it: its start, its requests, and its end. */
#ifndef ASYNC_BACKEND_PROCESS_SUPERVISOR_H
#define ASYNC_BACKEND_PROCESS_SUPERVISOR_H

#include "async/backend/cpu/ring_producer.h"
#include "async/backend/process/protocol.h"

struct worker {
    ferry_device *device;
    struct channel channel;
    struct ring *ring;
    pid_t pid;
    double kernel_timeout; /* 0: none */

    pthread_mutex_t asking; /* one request at a time */
    int control;
    int kill_switch[2]; /* a socket pair: see kill_worker() */

    /* Under the engine's lock. */
    int pidfd;
    struct watch life; /* the pidfd, and the timer that times kernels */
    bool timing;
    uint64_t timed_entry, timed_since;
    unsigned ticks;

    struct job reaper;
    atomic_bool condemned; /* its number may soon be another process's */
    bool closing;
    char reason[96]; /* why the library killed it, if it did */
    struct event reaped;
};

/* All but the last are called without the lock. Workers come one after another: the stop follows
 * even if the start fails, and may be repeated. After it, requests give the device's loss. */
void worker_init(struct worker *worker, ferry_device *device, double kernel_timeout);
ferry_status worker_start(struct worker *worker);
void worker_stop(struct worker *worker);

/* Ends the device's loss, unless this worker has died too. */
ferry_status worker_take_over(struct worker *worker);

/* `fd` is attached unless it is -1; `value` may be NULL. */
ferry_status worker_ask(struct worker *worker, const struct request *request, int fd,
                        uint64_t *value);

/* For a request that has no reply, so that closing a device never waits for a stopped worker. */
void worker_tell(struct worker *worker, const struct request *request);

/* As in struct memory_provider. */
ferry_status worker_reach(struct worker *worker, uint64_t address, void *host, size_t bytes,
                          bool write);

bool worker_submit(struct worker *worker, struct command *command);

#endif
