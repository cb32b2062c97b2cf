/* Which way each run of a move goes: straight through the driver, or by way of staging. */
#include "async/backend/accelerator/stream.h"
#include "async/core/host_copy.h"

/* Of many runs, one below this is staged unasked: it may then share a call with its neighbours. */
#define WORTH_ASKING (32 * KIB)

/* Held, shared, from the last look at `unpinnings` until a direct copy has been issued. */
static pthread_rwlock_t direct_copies = PTHREAD_RWLOCK_INITIALIZER;
static atomic_uint unpinnings;

void accelerators_will_unpin(void)
{
    pthread_rwlock_wrlock(&direct_copies);
    unpinnings++;
    pthread_rwlock_unlock(&direct_copies);
}

struct mover {
    struct stream *stream;
    struct accelerator *owner;
    const struct command *command;
    bool had_turn;
    bool writes_outside; /* what was issued so far does */
    bool is_hazard;
};

static bool is_own(const struct mover *mover, struct mem_ref ref)
{
    return ref.region && ref.region->remote == &mover->owner->device.memory;
}

/* Whether the driver can name a place that is not the device's own. */
static bool can_name(const struct mover *mover, struct mem_ref *ref, size_t extent)
{
    struct accelerator *owner = mover->owner;
    const struct region *region = ref->region;
    if (region && region->remote) {
        ferry_device *other = region->remote->owner;
        return other->backend == owner->device.backend && owner->driver->is_peer &&
               owner->driver->is_peer(owner, accelerator_of(other));
    }
    ref->region = NULL; /* a CPU device's memory is the host's */
    return (extent >= WORTH_ASKING || mover->command->count == 1) &&
           owner->driver->is_direct(owner, ref->at, extent);
}

/* Before memory outside the device is read out of the stream's order. */
static ferry_status await_writers(struct mover *mover)
{
    ferry_status status = mover->had_turn ? FERRY_OK : stream_take_turn(mover->stream, false);
    if (status == FERRY_OK && mover->writes_outside)
        status = staging_drain(mover->stream);
    mover->had_turn = true;
    mover->writes_outside = false;
    return status;
}

static ferry_status move_outside(struct mover *mover, const struct transfer *transfer)
{
    ferry_status status = stream_take_turn(mover->stream, true);
    if (status == FERRY_OK)
        status = staging_drain(mover->stream);
    for (size_t row = 0; status == FERRY_OK && row < transfer->rows; row++) {
        status = copy_bytes(mem_ref_after(transfer->to, row * transfer->to_pitch),
                            mem_ref_after(transfer->from, row * transfer->from_pitch),
                            transfer->bytes, is_beyond_caches(mover->command->copy.traffic.bytes));
        mover->stream->staging.foreign_failure = status != FERRY_OK;
    }
    return status;
}

static ferry_status move(struct mover *mover, struct transfer transfer)
{
    bool to_own = is_own(mover, transfer.to), from_own = is_own(mover, transfer.from);
    if (!to_own && !from_own)
        return move_outside(mover, &transfer);

    unsigned unpinned = unpinnings;
    struct mem_ref *outside = to_own ? &transfer.from : &transfer.to;
    size_t pitch = to_own ? transfer.from_pitch : transfer.to_pitch;
    bool direct = (to_own && from_own) ||
                  can_name(mover, outside, (transfer.rows - 1) * pitch + transfer.bytes);
    bool in_turn = from_own || (direct && (outside->region || mover->owner->driver->reads_in_turn));
    ferry_status status = in_turn ? FERRY_OK : await_writers(mover);
    if (status != FERRY_OK)
        return status;
    mover->writes_outside |= !to_own;
    bool to_adopted = transfer.to.region && !transfer.to.region->handle; /* it may lie anywhere */
    mover->is_hazard |= to_own ? to_adopted : direct;
    if (!direct)
        return (status = staging_expect(mover->stream, mover->command->copy.traffic.bytes)) ==
                       FERRY_OK
                   ? staging_add(mover->stream, &transfer, to_own)
                   : status;
    if ((status = staging_flush(mover->stream, FERRY_OK)) != FERRY_OK)
        return status;
    pthread_rwlock_rdlock(&direct_copies);
    bool still_direct = unpinned == unpinnings;
    if (still_direct)
        status = mover->owner->driver->copy(mover->owner, mover->stream->handle, &transfer);
    pthread_rwlock_unlock(&direct_copies);
    return still_direct ? status : move(mover, transfer);
}

static struct transfer one_run(struct mem_ref to, struct mem_ref from, size_t bytes)
{
    return (struct transfer){to, from, bytes, 1, bytes, bytes};
}

static ferry_status move_box(struct mover *mover, const struct box *box)
{
    ferry_status status = FERRY_OK;
    for (size_t z = 0; status == FERRY_OK && z < box->planes; z++)
        status = move(mover, (struct transfer){side_row(&box->to, 0, z), side_row(&box->from, 0, z),
                                               box->row_bytes, box->rows, box->to.row_stride,
                                               box->from.row_stride});
    return status;
}

/* One block is uploaded, and then doubled on the device. */
static ferry_status fill(struct mover *mover, const struct fill *fill)
{
    ferry_status status;
    if (!is_own(mover, fill->to))
        return (status = stream_take_turn(mover->stream, true)) == FERRY_OK
                   ? copy_command(mover->command)
                   : status;
    char block[FILL_BLOCK];
    size_t made = copy_pattern_block(fill, block);
    struct transfer first = one_run(fill->to, (struct mem_ref){.at = block}, made);
    if ((status = staging_expect(mover->stream, made)) == FERRY_OK)
        status = staging_add(mover->stream, &first, true);
    for (; status == FERRY_OK && made < fill->bytes; made *= 2)
        status = move(mover, one_run(mem_ref_after(fill->to, made), fill->to,
                                     min_size(made, fill->bytes - made)));
    return status;
}

ferry_status stream_move(struct stream *stream, const struct command *command, bool *is_hazard)
{
    struct mover mover = {stream, stream->owner, .command = command};
    const struct copy *moves = command->payload;
    const struct box *boxes = command->payload;
    ferry_status status = FERRY_OK;
    for (size_t i = 0; status == FERRY_OK && i < command->count; i++)
        status = command->copy.shape == SHAPE_FILL ? fill(&mover, command->payload)
                 : command->copy.shape == SHAPE_BOX
                     ? move_box(&mover, &boxes[i])
                     : move(&mover, one_run(moves[i].to, moves[i].from, moves[i].bytes));
    *is_hazard = mover.is_hazard;
    return staging_flush(stream, status);
}
