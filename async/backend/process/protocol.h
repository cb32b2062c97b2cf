/* The messages between the library and its worker on the control socket: one request, then one
 * reply. Launches go through the ring instead. */
#ifndef ASYNC_BACKEND_PROCESS_PROTOCOL_H
#define ASYNC_BACKEND_PROCESS_PROTOCOL_H

#include "pool/base/base.h"

#include <limits.h>
#include <sys/types.h>

/* Increase it whenever the layout or meaning of these messages, or of the ring, changes. */
#define PROTOCOL_VERSION 5

/* The worker's descriptors, after its standard three. */
enum { CONTROL_FD = 3, DOORBELL_FD, RING_FD, WORKER_FDS };

/* The reply to REQ_MAP gives the address that was used. */
enum opcode {
    REQ_HELLO, /* `operand` is the protocol's version; `bytes` is the library's process ID */
    REQ_MAP,   /* map `bytes` at `offset` of the attached file, at `operand` or else anywhere */
    REQ_READ,  /* copy `bytes` at `operand` to the attached file; gives 0 or an errno value */
    REQ_WRITE, /* like REQ_READ, but from the file to memory */
    REQ_WARM,  /* fault in `bytes` at `operand` */
    REQ_UNMAP, /* unmap `bytes` at `operand`; has no reply */
    REQ_OPEN,  /* load the attached file, or the file at the path `text`; gives the module */
    REQ_FIND,  /* find the function `text` in the module `operand`; gives its address */
    REQ_CLOSE  /* unload the module `operand` */
};

struct request {
    uint64_t opcode, operand, bytes, offset;
    char text[PATH_MAX];
};

struct reply {
    uint64_t status, value;
    char error[PATH_MAX];
};

/* Sends one message, with `fd` attached unless it is -1. Returns false if the other side is
 * gone. */
bool message_send(int socket, const void *message, size_t size, int fd);

/* Receives one message. If `fd` is not NULL, sets `*fd` to the attached descriptor, or to -1 if
 * there is none. Returns false if the other side is gone or the message is too short. */
bool message_receive(int socket, void *message, size_t size, int *fd);

#endif
