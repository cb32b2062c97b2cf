/* An ordered stream of frames to and from each other rank. What is added between two flushes
 * travels together, and a frame may have any length. One thread uses the wire at a time.
 *
 * When the heap is short nothing is lost: the caller tries again at its next turn.
 */
#ifndef ASYNC_BACKEND_MPI_FRAMING_H
#define ASYNC_BACKEND_MPI_FRAMING_H

#include "async/backend/mpi/protocol.h"

ferry_status framing_open(int ranks);
void framing_close(void);

/* Room for a frame's body, to fill before the next call. NULL if the heap is short. */
void *framing_reserve(int rank, enum opcode opcode, uint32_t channel_id, size_t bytes);

/* Adds a whole frame, whose body is `head` and then `tail`. False if the heap is short. */
bool framing_append(int rank, enum opcode opcode, uint32_t channel_id, const void *head,
                    size_t head_bytes, const void *tail, size_t tail_bytes);

/* Sends what it can. Both this and the next return whether anything happened. */
bool framing_flush(void);

/* Offers each frame that has come to `take`, which returns false to have it again later. */
bool framing_receive(bool (*handle)(int rank, const struct frame *frame));

/* Whether all that was added has been sent. */
bool framing_is_flushed(void);

#endif
