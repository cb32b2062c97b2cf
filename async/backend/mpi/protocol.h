/* What a client and a server say to each other. Both trust the other, and have the same byte order.
 *
 * The client keeps the pools, mappings and queues, and checks every argument. The server keeps
 * regions, kernels, and a twin of each queue. A *request* is about a device and is answered by a
 * reply. An *order* is a part of a queue's work, sent down that queue's *lane* without waiting, and
 * orders are answered in batches.
 */
#ifndef ASYNC_BACKEND_MPI_PROTOCOL_H
#define ASYNC_BACKEND_MPI_PROTOCOL_H

#include "async/compile/signature.h"

#define MPI_PROTOCOL 2

/* Frames have tag 0. A lane's number is the tag of its pieces, and MPI promises 32,767 tags. */
#define FRAME_TAG 0
#define MAX_CHANNEL 32767

/* A run of more than this goes straight from and into place, in pieces, when its turn has come on
 * both sides. A piece of no bytes ends it early. Shorter ones are packed into frames. */
#define EAGER_LIMIT (64 * KIB)
#define FRAGMENT_BYTES (2 * MIB)

enum opcode {
    /* Requests: struct request, then a text. */
    REQ_OPEN, /* the text is the device's name */
    REQ_CLOSE,
    REQ_RESTART,
    REQ_ALLOC,
    REQ_WARM,
    REQ_FREE,
    REQ_LOAD, /* the text is a travelling kernel: see kernel_file.h */
    REQ_UNLOAD,
    REQ_CLOSE_CHANNEL, /* the frame's lane, which is idle */
    REQ_DISMISS,       /* and close what the client has left open */

    /* Orders: struct order. */
    CMD_PUT, /* `count` runs, then their bytes */
    CMD_GET, /* `count` runs */
    CMD_COPY,
    CMD_PUT_RENDEZVOUS, /* one run */
    CMD_GET_RENDEZVOUS,
    CMD_FILL,   /* one run, then a pattern of `count` bytes */
    CMD_LAUNCH, /* struct far_launch, then the payload of a COMMAND_LAUNCH of `count` values */

    CANCEL_CHANNEL, /* no body */

    /* From the server. */
    RESP_REPLY,       /* struct reply, then the error or a kernel's name */
    RESP_COMPLETIONS, /* struct progress */
    RESP_DATA,        /* an ORDER_GET as it came, then the bytes of its runs */
    RESP_HEALTH       /* struct health, ahead of any failure that a loss causes */
};

struct frame {
    uint32_t opcode, channel_id;
    uint64_t bytes; /* of the body, which follows */
    uint64_t body[];
};

struct request {
    uint64_t token;  /* comes back in the reply */
    uint64_t device; /* the server's handle; or, to open one, the client's */
    uint64_t region, offset, bytes;
    uint64_t kernel;
    uint64_t cores;
    double kernel_timeout;
};

struct reply {
    uint64_t token;
    ferry_status status;
    uint64_t handle; /* of the new device, region or kernel */
    union {
        struct {
            uint64_t features, capacity, max_buffer, max_align, page;
            bool shrinks;
            char name[32];
        } device;
        uint64_t device_address;
        struct {
            struct signature signature;
            bool has_statics;
        } kernel;
    };
};

struct health {
    uint64_t device; /* the client's handle */
    int64_t pid;
    char loss[]; /* "" if it is well */
};

struct wire_command {
    uint64_t device;
    uint32_t count;
    uint32_t clears_failure; /* the lane was idle, and has no failure that the client still holds */
    uint64_t body[];
};

/* `rows` of `bytes`. A side that is not the device's has the client's own addresses. */
struct segment {
    uint64_t to, from, to_pitch, from_pitch, bytes, rows;
};

struct wire_launch {
    uint64_t kernel, items;
    ferry_grid grid; /* or zeros */
    bool has_raw_pointers;
    uint64_t values[];
};

/* A lane's next orders have ended: some well, and then some with this failure. */
struct completion_report {
    uint32_t succeeded, failed;
    ferry_status status;
    char text[];
};

#endif
