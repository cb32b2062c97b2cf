/* Each side sends or receives every piece up to an empty one, whatever has failed, so that neither
 * waits in vain. */
#include "async/backend/mpi/server/rendezvous.h"

#include "async/backend/mpi/bootstrap.h"
#include "async/core/submission.h"

/* For pieces that must be received although there is no room to stage them. */
static char spill[PIECE];

void pieces_begin(struct pieces *pieces, const struct errand *errand, struct lent *lent,
                  ferry_queue *queue, int tag)
{
    const struct run *run = (const struct run *)errand_order(errand)->body;
    bool is_put = errand->verb == ORDER_PUT_PIECES;
    struct mem_ref ref = lent_place(lent, is_put ? run->to : run->from, run->bytes);
    *pieces = (struct pieces){
        queue, lent->client, tag, is_put, ref, run->bytes, .is_staged = mem_ref_is_remote(ref)};
    ferry_pool *pool = lent->device->staging ? lent->device->staging : lent->device->pool;
    if (pieces->is_staged &&
        !errand_check(queue, pool_alloc(pool, min_size(run->bytes, 2 * PIECE), 0, OWNED_BY_PIPELINE,
                                        &pieces->staging)))
        pieces->staging = NULL;
}

static size_t slot_of(size_t offset)
{
    return offset / PIECE % 2;
}

/* Where MPI finds or leaves the piece at an offset. */
static char *dock_of(const struct pieces *pieces, size_t offset)
{
    if (!pieces->is_staged)
        return pieces->ref.at + offset;
    return pieces->staging ? pieces->staging->start.at + slot_of(offset) * PIECE : spill;
}

static void copy_piece(struct pieces *pieces, size_t offset)
{
    struct mem_ref dock = {.at = dock_of(pieces, offset)}, ref = mem_ref_after(pieces->ref, offset);
    struct submission submission;
    submission_begin_admitted(&submission, pieces->queue);
    command_add_copy(submission_add_copies(&submission, 1), pieces->is_put ? ref : dock,
                     pieces->is_put ? dock : ref, min_size(pieces->bytes - offset, PIECE));
    errand_check(pieces->queue,
                 submission_end(&submission, NULL, 0, &pieces->copied[slot_of(offset)]));
}

static bool has_ended(struct pieces *pieces, ferry_signal copy)
{
    pieces->awaited = signal_ended(copy) ? (ferry_signal){0} : copy;
    return pieces->awaited.timeline == 0;
}

static void end_piece(struct pieces *pieces)
{
    size_t bytes = pieces->is_put ? pieces->transit.bytes : pieces->piece_bytes;
    if (bytes == 0)
        ferry_cancel(pieces->queue);
    else if (pieces->is_put && pieces->is_staged)
        copy_piece(pieces, pieces->moved);
    pieces->moved = bytes == 0 ? pieces->bytes : pieces->moved + bytes;
}

static bool begin_piece(struct pieces *pieces)
{
    size_t ahead = min_size(pieces->moved + 2 * PIECE, pieces->bytes);
    for (; !pieces->is_put && pieces->is_staged && pieces->fetched < ahead;
         pieces->fetched += PIECE)
        copy_piece(pieces, pieces->fetched);
    if (!has_ended(pieces, pieces->copied[slot_of(pieces->moved)]))
        return false;

    char *dock = dock_of(pieces, pieces->moved);
    size_t bytes = min_size(pieces->bytes - pieces->moved, PIECE);
    pieces->piece_bytes = pieces->queue->failed ? 0 : bytes;
    if (pieces->is_put)
        mpi->receive(pieces->client, pieces->tag, dock, bytes, &pieces->transit);
    else
        mpi->send(pieces->client, pieces->tag, dock, pieces->piece_bytes, &pieces->transit);
    return true;
}

bool pieces_step(struct pieces *pieces, bool *news)
{
    if (pieces->transit.is_busy) {
        if (!mpi->test(&pieces->transit))
            return false;
        end_piece(pieces);
        *news = true;
    }
    if (pieces->moved < pieces->bytes) {
        *news |= begin_piece(pieces);
        return false;
    }
    if (!has_ended(pieces, pieces->copied[0]) || !has_ended(pieces, pieces->copied[1]))
        return false;
    if (pieces->staging)
        pool_free(pieces->staging);
    pieces->staging = NULL;
    return true;
}
