/* Frames are cut into messages, and joined again. */
#include "async/backend/mpi/framing.h"

#include "async/backend/mpi/bootstrap.h"
#include "pool/base/error.h"
#include "pool/base/vector.h"

#include <stdlib.h>
#include <string.h>

/* Open MPI sends this much over TCP without first asking the receiver. */
#define MESSAGE (63 * KIB)

/* A buffer that a kernel's file has made larger is not kept. */
#define KEPT (8 * MIB)

struct bytes {
    char *items; /* as in a VECTOR() */
    size_t count, capacity;
};

struct peer {
    struct bytes filling, sending, arrived;
    size_t sent;
    struct transit transit;
    bool has_output;
    SLIST_ENTRY(peer) link;
};

static struct {
    struct peer *peers;
    int ranks;
    SLIST_HEAD(, peer) with_output;

    char *inbox;
    struct transit receiving;
    bool has_message;    /* in the inbox */
    struct peer *parsed; /* it may have whole frames that have not been taken */
} wire;

ferry_status wire_open(int ranks)
{
    wire.peers = calloc((size_t)ranks, sizeof *wire.peers);
    wire.ranks = wire.peers ? ranks : 0;
    if (wire.peers && (wire.inbox = malloc(MESSAGE)))
        return FERRY_OK;
    wire_close();
    return fail_heap();
}

void wire_close(void)
{
    mpi->cancel(&wire.receiving);
    if (!mpi->failure()) { /* or else MPI may still use them */
        for (int rank = 0; rank < wire.ranks; rank++) {
            free(wire.peers[rank].filling.items);
            free(wire.peers[rank].sending.items);
            free(wire.peers[rank].arrived.items);
        }
        free(wire.inbox);
    }
    free(wire.peers);
    memset(&wire, 0, sizeof wire);
}

static size_t frame_size(size_t body_bytes)
{
    return sizeof(struct frame) + round_up(body_bytes, _Alignof(struct frame));
}

static void empty(struct bytes *bytes)
{
    bytes->count = 0;
    if (bytes->capacity > KEPT) {
        free(bytes->items);
        *bytes = (struct bytes){0};
    }
}

/* ---- Out ---- */

void *wire_add(int rank, enum verb verb, uint32_t lane, size_t bytes)
{
    struct peer *peer = &wire.peers[rank];
    size_t size = frame_size(bytes);
    if (!VECTOR_RESERVE(&peer->filling, size))
        return NULL;
    struct frame *frame = (struct frame *)(peer->filling.items + peer->filling.count);
    peer->filling.count += size;
    memset((char *)frame + size - sizeof *frame->body, 0, sizeof *frame->body); /* the padding */
    *frame = (struct frame){verb, lane, bytes};
    if (!peer->has_output)
        SLIST_INSERT_HEAD(&wire.with_output, peer, link);
    peer->has_output = true;
    return frame->body;
}

bool wire_put(int rank, enum verb verb, uint32_t lane, const void *head, size_t head_bytes,
              const void *tail, size_t tail_bytes)
{
    char *body = wire_add(rank, verb, lane, head_bytes + tail_bytes);
    if (!body)
        return false;
    memcpy(body, head, head_bytes);
    if (tail_bytes > 0)
        memcpy(body + head_bytes, tail, tail_bytes);
    return true;
}

static bool flush(struct peer *peer)
{
    bool news = false;
    for (; peer->has_output && mpi->test(&peer->transit); news = true) {
        if (peer->sent == peer->sending.count) {
            struct bytes spent = peer->sending;
            empty(&spent);
            peer->sending = peer->filling;
            peer->filling = spent;
            peer->sent = 0;
        }
        size_t bytes = min_size(peer->sending.count - peer->sent, MESSAGE);
        peer->has_output = bytes > 0;
        if (bytes > 0)
            mpi->send((int)(peer - wire.peers), FRAME_TAG, peer->sending.items + peer->sent, bytes,
                      &peer->transit);
        peer->sent += bytes;
    }
    return news;
}

bool wire_flush(void)
{
    bool news = false;
    for (struct peer **ref = &SLIST_FIRST(&wire.with_output), *peer; (peer = *ref);) {
        news |= flush(peer);
        if (peer->has_output)
            ref = &SLIST_NEXT(peer, link);
        else
            *ref = SLIST_NEXT(peer, link);
    }
    return news;
}

bool wire_is_flushed(void)
{
    return SLIST_EMPTY(&wire.with_output);
}

/* ---- In ---- */

/* False if a frame was refused. */
static bool parse(struct peer *peer, bool (*take)(int rank, const struct frame *frame))
{
    struct bytes *arrived = &peer->arrived;
    size_t taken = 0;
    bool refused = false;
    while (!refused && arrived->count - taken >= sizeof(struct frame)) {
        const struct frame *frame = (const struct frame *)(arrived->items + taken);
        if (arrived->count - taken < frame_size(frame->bytes))
            break;
        refused = !take((int)(peer - wire.peers), frame);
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
    if (!wire.has_message && !wire.receiving.is_busy)
        mpi->receive(ANY_RANK, FRAME_TAG, wire.inbox, MESSAGE, &wire.receiving);
    if (!(wire.has_message = mpi->test(&wire.receiving)))
        return false;
    struct peer *peer = &wire.peers[wire.receiving.rank];
    if (!VECTOR_RESERVE(&peer->arrived, wire.receiving.bytes))
        return false;
    memcpy(peer->arrived.items + peer->arrived.count, wire.inbox, wire.receiving.bytes);
    peer->arrived.count += wire.receiving.bytes;
    wire.has_message = false;
    wire.parsed = peer;
    return true;
}

bool wire_receive(bool (*take)(int rank, const struct frame *frame))
{
    bool news = !wire.parsed && take_message();
    if (wire.parsed && parse(wire.parsed, take))
        wire.parsed = NULL;
    return news;
}
