/* Sends or receives the fragments of a rendezvous. Whatever has failed, each side goes on until the
 * last fragment or an empty one, so that the other side never waits in vain. */
#include "async/backend/mpi/server/rendezvous.h"

#include "async/backend/mpi/bootstrap.h"
#include "async/core/submission.h"

/* Takes the fragments that must be received although no staging buffer could be allocated. */
static char discard_buffer[FRAGMENT_BYTES];

void rendezvous_begin(struct rendezvous *rendezvous, const struct server_command *received,
                      struct session *session, ferry_queue *queue, int tag)
{
    const struct segment *segment = (const struct segment *)server_command_wire(received)->body;
    bool is_put = received->opcode == CMD_PUT_RENDEZVOUS;
    struct mem_ref ref =
        session_mem_ref(session, is_put ? segment->to : segment->from, segment->bytes);
    *rendezvous = (struct rendezvous){queue,
                                      session->client_rank,
                                      tag,
                                      is_put,
                                      ref,
                                      segment->bytes,
                                      .is_staged = mem_ref_is_remote(ref)};
    ferry_pool *pool = session->device->staging ? session->device->staging : session->device->pool;
    if (rendezvous->is_staged &&
        !server_command_check(queue, pool_alloc(pool, min_size(segment->bytes, 2 * FRAGMENT_BYTES),
                                                0, OWNED_BY_PIPELINE, &rendezvous->staging)))
        rendezvous->staging = NULL;
}

static size_t half_of(size_t offset)
{
    return offset / FRAGMENT_BYTES % 2;
}

/* Returns the memory that MPI reads or writes for the fragment at `offset`. */
static char *mpi_buffer_of(const struct rendezvous *rendezvous, size_t offset)
{
    if (!rendezvous->is_staged)
        return rendezvous->ref.at + offset;
    return rendezvous->staging ? rendezvous->staging->start.at + half_of(offset) * FRAGMENT_BYTES
                               : discard_buffer;
}

static void copy_fragment(struct rendezvous *rendezvous, size_t offset)
{
    struct mem_ref mpi_buffer = {.at = mpi_buffer_of(rendezvous, offset)},
                   ref = mem_ref_after(rendezvous->ref, offset);
    struct submission submission;
    submission_begin_admitted(&submission, rendezvous->queue);
    command_add_copy(submission_add_copies(&submission, 1), rendezvous->is_put ? ref : mpi_buffer,
                     rendezvous->is_put ? mpi_buffer : ref,
                     min_size(rendezvous->bytes - offset, FRAGMENT_BYTES));
    server_command_check(rendezvous->queue, submission_end(&submission, NULL, 0,
                                                           &rendezvous->copied[half_of(offset)]));
}

static bool has_ended(struct rendezvous *rendezvous, ferry_signal copy)
{
    rendezvous->awaited = signal_ended(copy) ? (ferry_signal){0} : copy;
    return rendezvous->awaited.timeline == 0;
}

static void end_fragment(struct rendezvous *rendezvous)
{
    size_t bytes = rendezvous->is_put ? rendezvous->op.bytes : rendezvous->fragment_bytes;
    if (bytes == 0)
        ferry_cancel(rendezvous->queue);
    else if (rendezvous->is_put && rendezvous->is_staged)
        copy_fragment(rendezvous, rendezvous->transferred);
    rendezvous->transferred = bytes == 0 ? rendezvous->bytes : rendezvous->transferred + bytes;
}

static bool begin_fragment(struct rendezvous *rendezvous)
{
    size_t ahead = min_size(rendezvous->transferred + 2 * FRAGMENT_BYTES, rendezvous->bytes);
    for (; !rendezvous->is_put && rendezvous->is_staged && rendezvous->downloaded < ahead;
         rendezvous->downloaded += FRAGMENT_BYTES)
        copy_fragment(rendezvous, rendezvous->downloaded);
    if (!has_ended(rendezvous, rendezvous->copied[half_of(rendezvous->transferred)]))
        return false;

    char *mpi_buffer = mpi_buffer_of(rendezvous, rendezvous->transferred);
    size_t bytes = min_size(rendezvous->bytes - rendezvous->transferred, FRAGMENT_BYTES);
    rendezvous->fragment_bytes = rendezvous->queue->failed ? 0 : bytes;
    if (rendezvous->is_put)
        mpi->receive(rendezvous->client_rank, rendezvous->tag, mpi_buffer, bytes, &rendezvous->op);
    else
        mpi->send(rendezvous->client_rank, rendezvous->tag, mpi_buffer, rendezvous->fragment_bytes,
                  &rendezvous->op);
    return true;
}

bool rendezvous_advance(struct rendezvous *rendezvous, bool *progressed)
{
    if (rendezvous->op.is_busy) {
        if (!mpi->test(&rendezvous->op))
            return false;
        end_fragment(rendezvous);
        *progressed = true;
    }
    if (rendezvous->transferred < rendezvous->bytes) {
        *progressed |= begin_fragment(rendezvous);
        return false;
    }
    if (!has_ended(rendezvous, rendezvous->copied[0]) ||
        !has_ended(rendezvous, rendezvous->copied[1]))
        return false;
    if (rendezvous->staging)
        pool_free(rendezvous->staging);
    rendezvous->staging = NULL;
    return true;
}
