/* Far devices, and requests to their servers. */
#ifndef ASYNC_BACKEND_MPI_CLIENT_RPC_H
#define ASYNC_BACKEND_MPI_CLIENT_RPC_H

#include "async/backend/mpi/protocol.h"
#include "async/core/device.h"

struct far_device {
    ferry_device device;
    int rank;
    uint64_t handle; /* the server's; 0 until it has opened the device */
    char name[64];

    pthread_mutex_t reaching; /* for `own_queue`, which makes the moves of other devices' queues */
    ferry_queue *own_queue;

    bool is_registered; /* under the lock; it is not, once the servers are out of reach */
    LIST_ENTRY(far_device) link;
};

static inline struct far_device *far_of(ferry_device *device)
{
    return CONTAINER_OF(device, struct far_device, device);
}

/* A request and its reply. */
struct call {
    int rank;
    enum verb verb;
    uint32_t lane;
    struct far_device *far; /* NULL for a dismissal */
    struct request request;
    const char *text;
    size_t text_bytes;

    struct reply reply;
    char **reply_text; /* if given, it gets a copy to free() after a success */

    /* Under the lock. */
    struct failure *failure;
    bool is_sent;
    struct event answered;
    TAILQ_ENTRY(call) link;
};

/* A server's failure, with its rank in the message. */
struct failure *far_failure(int rank, ferry_status status, const char *message);

bool far_devices_are_open(void);

/* ---- Without the lock ---- */

void far_register(struct far_device *far);
void far_unregister(struct far_device *far);

/* Loses every device, whose requests fail from now on. */
void far_devices_abandon(void);

/* Waits for the reply, and returns its status. */
ferry_status call_ask(struct call *call);

/* The same for a release, which fails only if the server has gone and released all. */
void call_tell(struct call *call);

/* ---- For the pump ---- */

bool calls_are_open(void);

/* Adds the new requests to the wire. False if some are left. */
bool calls_send(void);

/* A TELL_REPLY or TELL_HEALTH. */
void calls_take(int rank, const struct frame *frame);

/* No answer will come any more, so every device is lost. */
void calls_fail(const char *reason);

#endif
