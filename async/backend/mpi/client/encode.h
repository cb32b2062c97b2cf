/* Encodes a queue's commands as wire commands. One command may need many wire commands, and is
 * encoded one wire command at a time. */
#ifndef ASYNC_BACKEND_MPI_CLIENT_ENCODE_H
#define ASYNC_BACKEND_MPI_CLIENT_ENCODE_H

#include "async/backend/mpi/protocol.h"
#include "async/core/device.h"

/* What the client remembers of a wire command until it has ended. */
struct pending_command {
    enum opcode opcode;
    bool ends_command;   /* it is the last wire command of its command */
    size_t server_bytes; /* the memory that it takes on the server */
    char *host;          /* for a rendezvous, the host memory; otherwise NULL */
    size_t bytes;
};

/* How far a command has been encoded: which copy, plane and row come next. Zeros mean the start. */
struct cursor {
    size_t index, z, y;
};

struct encoder {
    int rank;
    uint32_t channel_id;
    uint64_t device; /* this and `clears_failure` are as in struct wire_command */
    bool clears_failure;
    struct cursor cursor;

    /* A range that covers all host memory that pending gets may still write. An eager put must not
     * read it until those gets have ended. If one of them is a rendezvous, an eager get must not
     * write it either, because a frame may overtake the fragments. */
    uintptr_t written_from, written_to;
    size_t gets, rendezvous_gets;
};

/* Whether each copy of a COMMAND_COPY is within the device, or between the device and memory that
 * the host can access. */
bool encode_can_copy(ferry_device *device, const struct command *command);

/* Adds a frame with the command's next wire command, and describes that in `pending`. Returns false
 * if it must wait: for an earlier get to end, or for memory. */
bool encode_next(struct encoder *encoder, const struct command *command,
                 struct pending_command *pending);

/* Tells the encoder that a wire command has ended. */
void encode_retire(struct encoder *encoder, const struct pending_command *pending);

/* Copies the bytes of a RESP_DATA frame to their destination in host memory. */
void encode_store_data(const struct wire_command *wire);

#endif
