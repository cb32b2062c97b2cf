/* Far devices, and requests to their servers. */
#ifndef ASYNC_BACKEND_MPI_CLIENT_RPC_H
#define ASYNC_BACKEND_MPI_CLIENT_RPC_H

#include "async/backend/mpi/protocol.h"
#include "async/core/device.h"

struct remote_device {
    ferry_device device;
    int rank;
    uint64_t handle; /* the server's; 0 until it has opened the device */
    char name[64];

    pthread_mutex_t
        copy_sync_lock; /* for `own_queue`, which makes the moves of other devices' queues */
    ferry_queue *copy_sync_queue;

    bool is_registered; /* under the lock; it is not, once the servers are out of reach */
    LIST_ENTRY(remote_device) link;
};

static inline struct remote_device *remote_of(ferry_device *device)
{
    return CONTAINER_OF(device, struct remote_device, device);
}

/* A request and its reply. */
struct rpc {
    int rank;
    enum opcode opcode;
    uint32_t channel_id;
    struct remote_device *remote; /* NULL for a dismissal */
    struct request request;
    const char *text;
    size_t text_bytes;

    struct reply reply;
    char **reply_text; /* if given, it gets a copy to free() after a success */

    /* Under the lock. */
    struct failure *failure;
    bool is_sent;
    struct event answered;
    TAILQ_ENTRY(rpc) link;
};

/* A server's failure, with its rank in the message. */
struct failure *remote_failure(int rank, ferry_status status, const char *message);

bool remote_devices_are_open(void);

/* ---- Without the lock ---- */

void remote_device_register(struct remote_device *remote);
void remote_device_unregister(struct remote_device *remote);

/* Loses every device, whose requests fail from now on. */
void remote_devices_abandon(void);

/* Waits for the reply, and returns its status. */
ferry_status rpc_call(struct rpc *rpc);

/* The same for a release, which fails only if the server has gone and released all. */
void rpc_call_release(struct rpc *rpc);

/* ---- For the pump ---- */

bool rpc_any_pending(void);

/* Adds the new requests to the wire. False if some are left. */
bool rpc_send_all(void);

/* A TELL_REPLY or TELL_HEALTH. */
void rpc_receive(int rank, const struct frame *frame);

/* No answer will come any more, so every device is lost. */
void rpc_fail_all(const char *reason);

#endif
