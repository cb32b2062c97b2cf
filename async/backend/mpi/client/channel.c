/* Once a queue has failed its lane packs no more. It waits for the orders that are out, so that
 * none touches host memory later, and then ends the rest of its work with that failure. */
#include "async/backend/mpi/client/channel.h"

#include "async/backend/mpi/bootstrap.h"
#include "async/backend/mpi/client/progress.h"
#include "async/backend/mpi/client/rpc.h"
#include "async/backend/mpi/framing.h"
#include "async/core/scheduler.h"
#include "pool/base/error.h"

#include <stdlib.h>

/* The most that a lane's orders make the server hold. */
#define MOST_WEIGHT (2 * MIB)

/* By number, from 1. Changed under the lock; the pump reads only those that have orders out. */
static struct lane *lanes[MAX_LANE + 1];
static uint32_t first_vacant = 1; /* or less */

/* ---- What the queues ask ---- */

static struct failure *lane_create(ferry_queue *queue)
{
    while (first_vacant <= MAX_LANE && lanes[first_vacant])
        first_vacant++;
    if (first_vacant > MAX_LANE)
        return failure_new(FERRY_NO_MEMORY, "32,767 queues of other ranks' devices have had work, "
                                            "which is all that MPI has tags for; destroy one");
    struct lane *lane = calloc(1, sizeof *lane);
    if (!lane)
        return failure_new(FERRY_NO_MEMORY, OUT_OF_HEAP);
    const struct far_device *far = far_of(queue->device);
    lane->queue = queue;
    lane->packer = (struct packer){far->rank, first_vacant, .device = far->handle};
    queue->stream = lanes[first_vacant] = lane;
    return NULL;
}

bool lane_submit(ferry_device *device, struct command *command)
{
    (void)device;
    struct failure *refusal = command->queue->stream ? NULL : lane_create(command->queue);
    struct lane *lane = command->queue->stream;
    if (!lane) {
        command_end(command, refusal);
        failure_release(refusal);
        return true;
    }
    uint64_t submitted = atomic_load_explicit(&lane->submitted, memory_order_relaxed);
    if (submitted - lane->landed == LANE_DEPTH)
        return false;
    lane->commands[submitted % LANE_DEPTH] = command;
    /* Publishes the work to the pump; pairs with the load in pack(). */
    atomic_store_explicit(&lane->submitted, submitted + 1, memory_order_release);
    post_stir(lane);
    return true;
}

void lane_withdraw(ferry_device *device, ferry_queue *queue)
{
    (void)device;
    struct lane *lane = queue->stream;
    if (lane && lane->is_busy)
        post_stir(lane);
}

void lane_forget(ferry_device *device, ferry_queue *queue)
{
    struct lane *lane = queue->stream;
    if (!lane)
        return;
    uint32_t number = lane->packer.lane;
    struct far_device *far = far_of(device);
    call_tell(&(struct call){far->rank, ASK_FORGET, number, .far = far});
    engine_lock();
    lanes[number] = NULL;
    first_vacant = (uint32_t)min_size(first_vacant, number);
    queue->stream = NULL;
    engine_unlock();
    free(lane);
}

/* ---- Going out ---- */

static bool pack(struct lane *lane)
{
    uint64_t submitted = atomic_load_explicit(&lane->submitted, memory_order_acquire);
    uint64_t first = lane->sent;
    while (lane->packed < submitted && lane->sent - lane->settled < LANE_DEPTH &&
           lane->weight < MOST_WEIGHT) {
        struct parcel *parcel = &lane->parcels[lane->sent % LANE_DEPTH];
        lane->packer.is_fresh = lane->sent == lane->settled;
        if (!parcel_pack(&lane->packer, lane->commands[lane->packed % LANE_DEPTH], parcel))
            break;
        if (lane->packer.is_fresh && lane->queue->timed)
            lane->idle_at = clock_now();
        lane->sent++;
        lane->weight += parcel->weight;
        lane->packed += parcel->ends_work;
    }
    return lane->sent > first;
}

static bool cancel(struct lane *lane)
{
    if (lane->is_cancelled || lane->answered == lane->sent)
        return false;
    return lane->is_cancelled = wire_add(lane->packer.rank, CANCEL_LANE, lane->packer.lane, 0);
}

static bool has_failed(const struct lane *lane)
{
    return lane->queue->failed || lane->succeeded < lane->answered;
}

/* All earlier orders have ended, so the host's memory is this one's to use. */
static bool move_pieces(struct lane *lane, const struct parcel *parcel)
{
    bool is_put = parcel->verb == ORDER_PUT_PIECES, news = false;
    for (; !lane->has_moved; news = true) {
        if (lane->transit.is_busy) {
            if (!mpi->test(&lane->transit))
                break;
            size_t bytes = is_put ? lane->piece_bytes : lane->transit.bytes;
            lane->moved += bytes;
            lane->has_moved = bytes == 0 || lane->moved == parcel->bytes;
            continue;
        }
        int rank = lane->packer.rank, tag = (int)lane->packer.lane;
        char *at = parcel->host + lane->moved;
        lane->piece_bytes =
            is_put && has_failed(lane) ? 0 : min_size(parcel->bytes - lane->moved, PIECE);
        if (is_put)
            mpi->send(rank, tag, at, lane->piece_bytes, &lane->transit);
        else
            mpi->receive(rank, tag, at, lane->piece_bytes, &lane->transit);
        return true; /* its order may not have left yet, and other lanes have their turn */
    }
    return news;
}

bool lane_advance(struct lane *lane)
{
    bool news = has_failed(lane) ? cancel(lane) : pack(lane);
    const struct parcel *oldest = &lane->parcels[lane->settled % LANE_DEPTH];
    if (lane->settled < lane->sent && oldest->host)
        news |= move_pieces(lane, oldest);
    return news;
}

/* ---- Coming back ---- */

void lane_take(const struct frame *frame)
{
    if (frame->verb == TELL_BYTES) {
        parcel_unpack((const struct order *)frame->body);
        return;
    }
    struct lane *lane = lanes[frame->lane];
    const struct progress *progress = (const struct progress *)frame->body;
    lane->succeeded += progress->succeeded;
    lane->answered += progress->succeeded + progress->failed;
    if (progress->failed > 0 && !lane->failure) {
        engine_lock();
        lane->failure = far_failure(lane->packer.rank, progress->status, progress->text);
        engine_unlock();
    }
}

static bool can_settle(const struct lane *lane)
{
    return lane->settled < lane->answered &&
           (lane->has_moved || !lane->parcels[lane->settled % LANE_DEPTH].host);
}

bool lane_can_land(const struct lane *lane)
{
    return can_settle(lane) || (lane->settled == lane->sent && has_failed(lane));
}

/* A far device's time is as the client sees it, with the network's. */
static void end_next_command(struct lane *lane, struct failure *failure)
{
    struct command *command = lane->commands[lane->landed++ % LANE_DEPTH];
    if (lane->queue->timed && !failure) {
        command->begun_at = lane->idle_at;
        command->ended_at = lane->idle_at = clock_now();
        lane->queue->busy += command->ended_at - command->begun_at;
    }
    command_end(command, failure);
}

void lane_give_up(struct lane *lane)
{
    if (lane->failure)
        queue_fail(lane->queue, lane->failure);
    while (lane->landed < lane->submitted)
        end_next_command(lane, lane->queue->failure);
    failure_release(lane->failure);
    lane->failure = NULL;
    lane->packed = lane->landed;
    lane->packer.cursor = (struct cursor){0};
    lane->succeeded = lane->answered;
    lane->is_cancelled = false;
}

bool lane_land(struct lane *lane)
{
    for (; can_settle(lane); lane->settled++) {
        const struct parcel *parcel = &lane->parcels[lane->settled % LANE_DEPTH];
        parcel_settle(&lane->packer, parcel);
        lane->weight -= parcel->weight;
        lane->has_moved = false;
        lane->moved = 0;
        if (parcel->ends_work && lane->settled < lane->succeeded)
            end_next_command(lane, NULL);
    }
    if (lane->settled == lane->sent && has_failed(lane))
        lane_give_up(lane);
    device_has_room_for(lane->queue);
    return lane->landed == lane->submitted;
}
