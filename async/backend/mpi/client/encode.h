/* From a queue's work to orders. One piece of work may take many, and is packed a part at a time.
 */
#ifndef ASYNC_BACKEND_MPI_CLIENT_ENCODE_H
#define ASYNC_BACKEND_MPI_CLIENT_ENCODE_H

#include "async/backend/mpi/protocol.h"
#include "async/core/device.h"

/* What the client remembers of an order until it has ended. */
struct pending_command {
    enum opcode opcode;
    bool ends_command;
    size_t server_bytes; /* the memory that it takes on the server */
    char *host;          /* its bytes, if they go in pieces */
    size_t bytes;
};

/* How far a piece of work has been packed. Zero is its start. */
struct cursor {
    size_t index, z, y;
};

struct encoder {
    int rank;
    uint32_t channel_id;
    uint64_t device; /* as in struct order */
    bool clears_failure;
    struct cursor cursor;

    /* Host memory that earlier orders may yet write. It cannot be read until they have ended. Nor
     * can it be written, if one of them goes in pieces, which a frame may overtake. */
    uintptr_t written_from, written_to;
    size_t gets, rendezvous_gets;
};

/* Whether each copy of a COMMAND_COPY is within the device, or between it and what the host can
 * touch.
 */
bool encode_can_copy(ferry_device *device, const struct command *command);

/* Adds the work's next order to the wire. False if that has to wait. */
bool encode_next(struct encoder *encoder, const struct command *command,
                 struct pending_command *pending);

/* The order has ended. */
void encode_retire(struct encoder *encoder, const struct pending_command *pending);

/* Stores the bytes that a TELL_BYTES brings. */
void encode_store_data(const struct wire_command *wire);

#endif
