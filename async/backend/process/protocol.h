/* What the library and its worker say on their control socket: one request, then one reply.
 * Launches go through the ring instead. */
#ifndef ASYNC_BACKEND_PROCESS_PROTOCOL_H
#define ASYNC_BACKEND_PROCESS_PROTOCOL_H

#include "pool/base/base.h"

#include <limits.h>
#include <sys/types.h>

/* Raise it with any change to this file or to the ring. */
#define PROTOCOL_VERSION 5

/* The worker's descriptors, after its standard three. */
enum { CONTROL_FD = 3, DOORBELL_FD, RING_FD, WORKER_FDS };

enum verb {
    VERB_HELLO, /* `subject` is the protocol's version, and `bytes` the library's process */
    VERB_MAP,   /* `bytes` at `offset` of the attached file, if it can at `subject`; gives where */
    VERB_READ,  /* `bytes` at `subject` into the attached file; gives 0 or an errno value */
    VERB_WRITE, /* the other way */
    VERB_WARM,  /* `bytes` at `subject` */
    VERB_UNMAP, /* `bytes` at `subject`; has no reply */
    VERB_OPEN,  /* the attached file, or the one at the path `text`; gives the module */
    VERB_FIND,  /* the function `text` of the module `subject`; gives its address */
    VERB_CLOSE  /* the module `subject` */
};

struct request {
    uint64_t verb, subject, bytes, offset;
    char text[PATH_MAX];
};

struct reply {
    uint64_t status, value;
    char error[PATH_MAX];
};

/* One message, with `fd` attached unless it is -1. False once the other side is gone. */
bool message_send(int socket, const void *message, size_t size, int fd);

/* Takes an attached descriptor only if `fd` is given, which is otherwise set to -1. */
bool message_receive(int socket, void *message, size_t size, int *fd);

#endif
