/* Sends a queue's commands to the server, and ends them as the server reports their completion.
 *
 * Once a queue has failed, its channel encodes nothing more. It waits for the wire commands that it
 * has sent, so that none touches host memory later, and then ends the remaining commands with that
 * failure.
 */
#include "async/backend/mpi/client/channel.h"

#include "async/backend/mpi/bootstrap.h"
#include "async/backend/mpi/client/progress.h"
#include "async/backend/mpi/client/rpc.h"
#include "async/backend/mpi/framing.h"
#include "async/core/scheduler.h"
#include "pool/base/error.h"

#include <stdlib.h>

/* A channel stops sending while its pending commands make the server hold this much memory. */
#define MAX_SERVER_BYTES (2 * MIB)

/* Indexed by channel id, from 1. Changed under the engine lock. progress_poll() reads without that
 * lock, but only the entries of channels that have pending commands. */
static struct client_channel *channels[MAX_CHANNEL + 1];
static uint32_t first_free_id = 1; /* no smaller id is free */

/* ---- The backend's operations ---- */

static struct failure *create_channel(ferry_queue *queue)
{
    while (first_free_id <= MAX_CHANNEL && channels[first_free_id])
        first_free_id++;
    if (first_free_id > MAX_CHANNEL)
        return failure_new(FERRY_NO_MEMORY, "32,767 queues of other ranks' devices have had work, "
                                            "which is all that MPI has tags for; destroy one");
    struct client_channel *channel = calloc(1, sizeof *channel);
    if (!channel)
        return failure_new(FERRY_NO_MEMORY, OUT_OF_HEAP);
    const struct remote_device *remote = remote_of(queue->device);
    channel->queue = queue;
    channel->encoder = (struct encoder){remote->rank, first_free_id, .device = remote->handle};
    queue->stream = channels[first_free_id] = channel;
    return NULL;
}

bool client_channel_submit(ferry_device *device, struct command *command)
{
    (void)device;
    struct failure *failure = command->queue->stream ? NULL : create_channel(command->queue);
    struct client_channel *channel = command->queue->stream;
    if (!channel) {
        command_end(command, failure);
        failure_release(failure);
        return true;
    }
    uint64_t submitted = atomic_load_explicit(&channel->submitted, memory_order_relaxed);
    if (submitted - channel->completed == CHANNEL_DEPTH)
        return false;
    channel->commands[submitted % CHANNEL_DEPTH] = command;
    /* Publishes the command to progress_poll(); pairs with the load in encode_commands(). */
    atomic_store_explicit(&channel->submitted, submitted + 1, memory_order_release);
    progress_mark_active(channel);
    return true;
}

void client_channel_withdraw(ferry_device *device, ferry_queue *queue)
{
    (void)device;
    struct client_channel *channel = queue->stream;
    if (channel && channel->is_busy)
        progress_mark_active(channel);
}

void client_channel_forget(ferry_device *device, ferry_queue *queue)
{
    struct client_channel *channel = queue->stream;
    if (!channel)
        return;
    uint32_t id = channel->encoder.channel_id;
    struct remote_device *remote = remote_of(device);
    rpc_call_release(&(struct rpc){remote->rank, REQ_CLOSE_CHANNEL, id, .remote = remote});
    engine_lock();
    channels[id] = NULL;
    first_free_id = (uint32_t)min_size(first_free_id, id);
    queue->stream = NULL;
    engine_unlock();
    free(channel);
}

/* ---- Sending ---- */

static bool encode_commands(struct client_channel *channel)
{
    uint64_t submitted = atomic_load_explicit(&channel->submitted, memory_order_acquire);
    uint64_t first = channel->sent;
    while (channel->encoded < submitted && channel->sent - channel->retired < CHANNEL_DEPTH &&
           channel->server_bytes < MAX_SERVER_BYTES) {
        struct pending_command *pending = &channel->pending[channel->sent % CHANNEL_DEPTH];
        channel->encoder.clears_failure = channel->sent == channel->retired;
        if (!encode_next(&channel->encoder, channel->commands[channel->encoded % CHANNEL_DEPTH],
                         pending))
            break;
        if (channel->encoder.clears_failure && channel->queue->timed)
            channel->idle_at = clock_now();
        channel->sent++;
        channel->server_bytes += pending->server_bytes;
        channel->encoded += pending->ends_command;
    }
    return channel->sent > first;
}

static bool cancel(struct client_channel *channel)
{
    if (channel->is_cancelled || channel->answered == channel->sent)
        return false;
    return channel->is_cancelled = framing_reserve(channel->encoder.rank, CANCEL_CHANNEL,
                                                   channel->encoder.channel_id, 0);
}

static bool has_failed(const struct client_channel *channel)
{
    return channel->queue->failed || channel->succeeded < channel->answered;
}

/* Advances the rendezvous of the oldest wire command, and returns whether it made progress. All
 * earlier wire commands have ended, so this one may use the host memory. */
static bool transfer_fragments(struct client_channel *channel,
                               const struct pending_command *pending)
{
    bool is_put = pending->opcode == CMD_PUT_RENDEZVOUS, progressed = false;
    for (; !channel->transfer_done; progressed = true) {
        if (channel->op.is_busy) {
            if (!mpi->test(&channel->op))
                break;
            size_t bytes = is_put ? channel->fragment_bytes : channel->op.bytes;
            channel->transferred += bytes;
            channel->transfer_done = bytes == 0 || channel->transferred == pending->bytes;
            continue;
        }
        int rank = channel->encoder.rank, tag = (int)channel->encoder.channel_id;
        char *at = pending->host + channel->transferred;
        channel->fragment_bytes =
            is_put && has_failed(channel)
                ? 0
                : min_size(pending->bytes - channel->transferred, FRAGMENT_BYTES);
        if (is_put)
            mpi->send(rank, tag, at, channel->fragment_bytes, &channel->op);
        else
            mpi->receive(rank, tag, at, channel->fragment_bytes, &channel->op);
        return true; /* its wire command may be unsent, and other channels need a turn */
    }
    return progressed;
}

bool client_channel_advance(struct client_channel *channel)
{
    bool progressed = has_failed(channel) ? cancel(channel) : encode_commands(channel);
    const struct pending_command *oldest = &channel->pending[channel->retired % CHANNEL_DEPTH];
    if (channel->retired < channel->sent && oldest->host)
        progressed |= transfer_fragments(channel, oldest);
    return progressed;
}

/* ---- Completions ---- */

void client_channel_receive(const struct frame *frame)
{
    if (frame->opcode == RESP_DATA) {
        encode_store_data((const struct wire_command *)frame->body);
        return;
    }
    struct client_channel *channel = channels[frame->channel_id];
    const struct completion_report *report = (const struct completion_report *)frame->body;
    channel->succeeded += report->succeeded;
    channel->answered += report->succeeded + report->failed;
    if (report->failed > 0 && !channel->failure) {
        engine_lock();
        channel->failure = remote_failure(channel->encoder.rank, report->status, report->text);
        engine_unlock();
    }
}

static bool can_retire(const struct client_channel *channel)
{
    return channel->retired < channel->answered &&
           (channel->transfer_done || !channel->pending[channel->retired % CHANNEL_DEPTH].host);
}

bool client_channel_can_complete(const struct client_channel *channel)
{
    return can_retire(channel) || (channel->retired == channel->sent && has_failed(channel));
}

/* A remote command is timed as the client sees it, so its time includes the network's. */
static void end_next_command(struct client_channel *channel, struct failure *failure)
{
    struct command *command = channel->commands[channel->completed++ % CHANNEL_DEPTH];
    if (channel->queue->timed && !failure) {
        command->begun_at = channel->idle_at;
        command->ended_at = channel->idle_at = clock_now();
        channel->queue->busy += command->ended_at - command->begun_at;
    }
    command_end(command, failure);
}

void client_channel_fail_all(struct client_channel *channel)
{
    if (channel->failure)
        queue_fail(channel->queue, channel->failure);
    while (channel->completed < channel->submitted)
        end_next_command(channel, channel->queue->failure);
    failure_release(channel->failure);
    channel->failure = NULL;
    channel->encoded = channel->completed;
    channel->encoder.cursor = (struct cursor){0};
    channel->succeeded = channel->answered;
    channel->is_cancelled = false;
}

bool client_channel_complete(struct client_channel *channel)
{
    for (; can_retire(channel); channel->retired++) {
        const struct pending_command *pending = &channel->pending[channel->retired % CHANNEL_DEPTH];
        encode_retire(&channel->encoder, pending);
        channel->server_bytes -= pending->server_bytes;
        channel->transfer_done = false;
        channel->transferred = 0;
        if (pending->ends_command && channel->retired < channel->succeeded)
            end_next_command(channel, NULL);
    }
    if (channel->retired == channel->sent && has_failed(channel))
        client_channel_fail_all(channel);
    device_has_room_for(channel->queue);
    return channel->completed == channel->submitted;
}
