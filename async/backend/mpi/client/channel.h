/* A queue's way to its twin on the server: work is submitted, packed into orders, and landed once
 * the server has told of their end. Orders run ahead of the answers, up to a bound. */
#ifndef ASYNC_BACKEND_MPI_CLIENT_CHANNEL_H
#define ASYNC_BACKEND_MPI_CLIENT_CHANNEL_H

#include "async/backend/mpi/client/encode.h"
#include "async/backend/mpi/transport.h"

#define LANE_DEPTH 256

struct lane {
    ferry_queue *queue;
    bool is_busy; /* under the lock: it is in one of the post's lists */
    TAILQ_ENTRY(lane) link;

    /* Counts of work. The first is raised under the lock, and all the rest is the pump's. */
    _Atomic uint64_t submitted;
    uint64_t packed, landed;
    struct command *commands[LANE_DEPTH];

    /* Counts of orders: sent, told of as succeeded and as ended, and done with on this side too. */
    uint64_t sent, succeeded, answered, settled;
    struct parcel parcels[LANE_DEPTH];
    size_t weight;
    struct packer packer;

    /* The pieces of the oldest order. */
    struct transit transit;
    size_t moved, piece_bytes;
    bool has_moved;

    struct failure *failure; /* as the server told it */
    bool is_cancelled;
    uint64_t idle_at; /* when it last had nothing to wait for, if the queue is timed */
};

TAILQ_HEAD(lane_list, lane);

/* As in struct backend_ops. */
bool lane_submit(ferry_device *device, struct command *command);
void lane_withdraw(ferry_device *device, ferry_queue *queue);
void lane_forget(ferry_device *device, ferry_queue *queue);

/* ---- For the pump ---- */

/* Without the lock: a TELL_PROGRESS or TELL_BYTES; a turn, which returns whether anything happened;
 * and whether work can be ended. */
void lane_take(const struct frame *frame);
bool lane_advance(struct lane *lane);
bool lane_can_land(const struct lane *lane);

/* Ends that work. Returns whether none is left. */
bool lane_land(struct lane *lane);

/* Ends all of a failed queue's work without a word from the server. */
void lane_give_up(struct lane *lane);

#endif
