/* An ordered stream of frames to and from each other rank. Frames that are added between two
 * flushes travel together, and a frame may have any length. Only one thread at a time may call
 * these functions.
 *
 * When malloc() fails nothing is lost: the caller tries again at its next poll.
 */
#ifndef ASYNC_BACKEND_MPI_FRAMING_H
#define ASYNC_BACKEND_MPI_FRAMING_H

#include "async/backend/mpi/protocol.h"

ferry_status framing_open(int ranks);
void framing_close(void);

/* Adds a frame, and returns its body for the caller to fill before the next call. Returns NULL if
 * out of memory. */
void *framing_reserve(int rank, enum opcode opcode, uint32_t channel_id, size_t bytes);

/* Adds a whole frame, whose body is `head` and then `tail`. Returns false if out of memory. */
bool framing_append(int rank, enum opcode opcode, uint32_t channel_id, const void *head,
                    size_t head_bytes, const void *tail, size_t tail_bytes);

/* Sends what it can without blocking. Returns whether it made progress. */
bool framing_flush(void);

/* Receives at most one message, and calls `handle` for each complete frame. If `handle` returns
 * false, a later call offers the same frame again. Returns whether a message arrived. */
bool framing_receive(bool (*handle)(int rank, const struct frame *frame));

/* Whether all that was added has been sent. */
bool framing_is_flushed(void);

#endif
