/* From a queue's work to orders. One piece of work may take many, and is packed a part at a time.
 */
#ifndef ASYNC_BACKEND_MPI_CLIENT_ENCODE_H
#define ASYNC_BACKEND_MPI_CLIENT_ENCODE_H

#include "async/backend/mpi/protocol.h"
#include "async/core/device.h"

/* What the client remembers of an order until it has ended. */
struct parcel {
    enum verb verb;
    bool ends_work;
    size_t weight; /* the memory that it takes on the server */
    char *host;    /* its bytes, if they go in pieces */
    size_t bytes;
};

/* How far a piece of work has been packed. Zero is its start. */
struct cursor {
    size_t index, z, y;
};

struct packer {
    int rank;
    uint32_t lane;
    uint64_t device; /* as in struct order */
    bool is_fresh;
    struct cursor cursor;

    /* Host memory that earlier orders may yet write. It cannot be read until they have ended. Nor
     * can it be written, if one of them goes in pieces, which a frame may overtake. */
    uintptr_t unsettled_from, unsettled_to;
    size_t gets, gets_in_pieces;
};

/* Whether each copy of a COMMAND_COPY is within the device, or between it and what the host can
 * touch.
 */
bool parcel_can_carry(ferry_device *device, const struct command *command);

/* Adds the work's next order to the wire. False if that has to wait. */
bool parcel_pack(struct packer *packer, const struct command *command, struct parcel *parcel);

/* The order has ended. */
void parcel_settle(struct packer *packer, const struct parcel *parcel);

/* Stores the bytes that a TELL_BYTES brings. */
void parcel_unpack(const struct order *order);

#endif
