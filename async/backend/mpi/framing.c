/* Cuts the stream of frames into MPI messages, and reassembles the frames on arrival. */
#include "async/backend/mpi/framing.h"

#include "async/backend/mpi/bootstrap.h"
#include "pool/base/error.h"
#include "pool/base/vector.h"

#include <stdlib.h>
#include <string.h>

/* Open MPI sends this much over TCP without first asking the receiver. */
#define MAX_MESSAGE (63 * KIB)

/* A buffer that has grown beyond this, for a kernel's file, is freed once it is empty. */
#define MAX_KEPT_BUFFER (8 * MIB)

struct bytes {
    char *items; /* as in a VECTOR() */
    size_t count, capacity;
};

struct peer {
    struct bytes filling; /* new frames are added here */
    struct bytes sending; /* MPI reads these; swapped with `filling` when all are sent */
    struct bytes arrived; /* received, and not handled yet */
    size_t sent;          /* bytes of `sending` that have been given to MPI */
    struct transport_op op;
    bool has_output;
    SLIST_ENTRY(peer) link;
};

static struct {
    struct peer *peers;
    int ranks;
    SLIST_HEAD(, peer) with_output;

    char *inbox;
    struct transport_op receiving;
    bool has_message;    /* `inbox` holds a message that has not been copied to its peer */
    struct peer *parsed; /* a peer that may have complete frames left to handle, or NULL */
} framing;

ferry_status framing_open(int ranks)
{
    framing.peers = calloc((size_t)ranks, sizeof *framing.peers);
    framing.ranks = framing.peers ? ranks : 0;
    if (framing.peers && (framing.inbox = malloc(MAX_MESSAGE)))
        return FERRY_OK;
    framing_close();
    return fail_heap();
}

void framing_close(void)
{
    mpi->cancel(&framing.receiving);
    if (!mpi->failure()) { /* after a failure MPI may still use the buffers, so leak them */
        for (int rank = 0; rank < framing.ranks; rank++) {
            free(framing.peers[rank].filling.items);
            free(framing.peers[rank].sending.items);
            free(framing.peers[rank].arrived.items);
        }
        free(framing.inbox);
    }
    free(framing.peers);
    memset(&framing, 0, sizeof framing);
}

static size_t frame_size(size_t body_bytes)
{
    return sizeof(struct frame) + round_up(body_bytes, _Alignof(struct frame));
}

static void empty(struct bytes *bytes)
{
    bytes->count = 0;
    if (bytes->capacity > MAX_KEPT_BUFFER) {
        free(bytes->items);
        *bytes = (struct bytes){0};
    }
}

/* ---- Sending ---- */

void *framing_reserve(int rank, enum opcode opcode, uint32_t channel_id, size_t bytes)
{
    struct peer *peer = &framing.peers[rank];
    size_t size = frame_size(bytes);
    if (!VECTOR_RESERVE(&peer->filling, size))
        return NULL;
    struct frame *frame = (struct frame *)(peer->filling.items + peer->filling.count);
    peer->filling.count += size;
    memset((char *)frame + size - sizeof *frame->body, 0, sizeof *frame->body); /* the padding */
    *frame = (struct frame){opcode, channel_id, bytes};
    if (!peer->has_output)
        SLIST_INSERT_HEAD(&framing.with_output, peer, link);
    peer->has_output = true;
    return frame->body;
}

bool framing_append(int rank, enum opcode opcode, uint32_t channel_id, const void *head,
                    size_t head_bytes, const void *tail, size_t tail_bytes)
{
    char *body = framing_reserve(rank, opcode, channel_id, head_bytes + tail_bytes);
    if (!body)
        return false;
    memcpy(body, head, head_bytes);
    if (tail_bytes > 0)
        memcpy(body + head_bytes, tail, tail_bytes);
    return true;
}

static bool flush(struct peer *peer)
{
    bool progressed = false;
    for (; peer->has_output && mpi->test(&peer->op); progressed = true) {
        if (peer->sent == peer->sending.count) {
            struct bytes spent = peer->sending;
            empty(&spent);
            peer->sending = peer->filling;
            peer->filling = spent;
            peer->sent = 0;
        }
        size_t bytes = min_size(peer->sending.count - peer->sent, MAX_MESSAGE);
        peer->has_output = bytes > 0;
        if (bytes > 0)
            mpi->send((int)(peer - framing.peers), FRAME_TAG, peer->sending.items + peer->sent,
                      bytes, &peer->op);
        peer->sent += bytes;
    }
    return progressed;
}

bool framing_flush(void)
{
    bool progressed = false;
    for (struct peer **ref = &SLIST_FIRST(&framing.with_output), *peer; (peer = *ref);) {
        progressed |= flush(peer);
        if (peer->has_output)
            ref = &SLIST_NEXT(peer, link);
        else
            *ref = SLIST_NEXT(peer, link);
    }
    return progressed;
}

bool framing_is_flushed(void)
{
    return SLIST_EMPTY(&framing.with_output);
}

/* ---- Receiving ---- */

/* Calls `handle` for each of the peer's complete frames. Returns false if it refused one. */
static bool parse(struct peer *peer, bool (*handle)(int rank, const struct frame *frame))
{
    struct bytes *arrived = &peer->arrived;
    size_t taken = 0;
    bool refused = false;
    while (!refused && arrived->count - taken >= sizeof(struct frame)) {
        const struct frame *frame = (const struct frame *)(arrived->items + taken);
        if (arrived->count - taken < frame_size(frame->bytes))
            break;
        refused = !handle((int)(peer - framing.peers), frame);
        taken += refused ? 0 : frame_size(frame->bytes);
    }
    if (taken == arrived->count)
        empty(arrived);
    else if (taken > 0)
        memmove(arrived->items, arrived->items + taken, arrived->count -= taken);
    return !refused;
}

static bool take_message(void)
{
    if (!framing.has_message && !framing.receiving.is_busy)
        mpi->receive(ANY_RANK, FRAME_TAG, framing.inbox, MAX_MESSAGE, &framing.receiving);
    if (!(framing.has_message = mpi->test(&framing.receiving)))
        return false;
    struct peer *peer = &framing.peers[framing.receiving.rank];
    if (!VECTOR_RESERVE(&peer->arrived, framing.receiving.bytes))
        return false;
    memcpy(peer->arrived.items + peer->arrived.count, framing.inbox, framing.receiving.bytes);
    peer->arrived.count += framing.receiving.bytes;
    framing.has_message = false;
    framing.parsed = peer;
    return true;
}

bool framing_receive(bool (*handle)(int rank, const struct frame *frame))
{
    bool progressed = !framing.parsed && take_message();
    if (framing.parsed && parse(framing.parsed, handle))
        framing.parsed = NULL;
    return progressed;
}
