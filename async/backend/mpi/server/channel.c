/* Runs a channel's commands in order, and counts their completions. Commands are enqueued as they
 * arrive. A rendezvous uses the device's memory from outside the queue, so it waits for all earlier
 * commands, and all later commands wait for it. */
#include "async/backend/mpi/server/channel.h"

#include "async/backend/mpi/framing.h"
#include "async/core/scheduler.h"
#include "async/core/wait.h"

#include <stdlib.h>
#include <string.h>

struct server_channel *server_channel_create(struct session *session, uint32_t channel_id)
{
    struct server_channel *channel = malloc(sizeof *channel);
    if (!channel)
        return NULL;
    *channel = (struct server_channel){session, channel_id,
                                       .commands = TAILQ_HEAD_INITIALIZER(channel->commands),
                                       .spares = TAILQ_HEAD_INITIALIZER(channel->spares)};
    if (queue_create(session->device, 0, NULL, &channel->queue) == FERRY_OK)
        return channel;
    free(channel);
    return NULL;
}

void server_channel_destroy(struct server_channel *channel)
{
    engine_lock();
    queue_wait_until_idle(channel->queue);
    engine_unlock();
    queue_release(channel->queue);
    server_command_free_all(&channel->commands);
    server_command_free_all(&channel->spares);
    free(channel);
}

bool server_channel_receive(struct server_channel *channel, const struct frame *frame)
{
    struct server_command *received = server_command_create(&channel->spares, frame);
    if (!received)
        return false;
    if (server_command_wire(received)->clears_failure && channel->queue->failed) {
        engine_lock();
        queue_forget_failure(channel->queue);
        engine_unlock();
        channel->has_failed = false;
    }
    TAILQ_INSERT_TAIL(&channel->commands, received, link);
    if (!channel->next)
        channel->next = received;
    return true;
}

static bool is_rendezvous(const struct server_command *received)
{
    return received->opcode == CMD_PUT_RENDEZVOUS || received->opcode == CMD_GET_RENDEZVOUS;
}

static bool run_rendezvous(struct server_channel *channel, struct server_command *received,
                           bool *progressed)
{
    if (received != TAILQ_FIRST(&channel->commands))
        return false;
    if (!channel->in_rendezvous)
        rendezvous_begin(&channel->rendezvous, received, channel->session, channel->queue,
                         (int)channel->channel_id);
    channel->in_rendezvous = !rendezvous_advance(&channel->rendezvous, progressed);
    received->is_refused = channel->queue->failed;
    return !channel->in_rendezvous;
}

static bool start_commands(struct server_channel *channel)
{
    bool progressed = false;
    for (; channel->next; channel->next = TAILQ_NEXT(channel->next, link), progressed = true)
        if (!is_rendezvous(channel->next))
            server_command_enqueue(channel->next, channel->session, channel->queue);
        else if (!run_rendezvous(channel, channel->next, &progressed))
            break;
    return progressed;
}

/* Whether a command that has ended failed. Its signal is examined only if the queue has failed,
 * which is rare. */
static bool command_failed(const struct server_channel *channel,
                           const struct server_command *received)
{
    if (channel->has_failed || received->is_refused)
        return true;
    if (!channel->queue->failed)
        return false;
    struct failure *failure;
    engine_lock();
    signal_await(received->done, 0, &failure);
    bool wrong = failure;
    failure_release(failure);
    engine_unlock();
    return wrong;
}

static bool send_bytes(const struct server_channel *channel, const struct server_command *received)
{
    return framing_append(channel->session->client_rank, RESP_DATA, channel->channel_id,
                          received->body.items, received->body.count, NULL, 0);
}

static bool end_commands(struct server_channel *channel)
{
    bool progressed = false;
    for (struct server_command *received;
         (received = TAILQ_FIRST(&channel->commands)) != channel->next &&
         signal_ended(received->done);
         progressed = true) {
        channel->has_failed = command_failed(channel, received);
        if (received->opcode == CMD_GET && !channel->has_failed && !send_bytes(channel, received))
            break;
        channel->succeeded += !channel->has_failed;
        channel->failed += channel->has_failed;
        TAILQ_REMOVE(&channel->commands, received, link);
        TAILQ_INSERT_HEAD(&channel->spares, received, link);
    }
    return progressed;
}

bool server_channel_advance(struct server_channel *channel)
{
    bool progressed = start_commands(channel);
    return end_commands(channel) || progressed;
}

bool server_channel_report(struct server_channel *channel)
{
    if (channel->succeeded + channel->failed > 0) {
        const struct failure *failure = channel->failed > 0 ? channel->queue->failure : NULL;
        const char *text = failure ? failure->message : "";
        struct completion_report report = {channel->succeeded, channel->failed,
                                           failure ? failure->status : FERRY_OK};
        if (!framing_append(channel->session->client_rank, RESP_COMPLETIONS, channel->channel_id,
                            &report, offsetof(struct completion_report, text), text,
                            strlen(text) + 1))
            return false;
        channel->succeeded = channel->failed = 0;
    }
    return TAILQ_EMPTY(&channel->commands);
}

ferry_signal server_channel_awaited(const struct server_channel *channel)
{
    const struct server_command *oldest = TAILQ_FIRST(&channel->commands);
    return channel->in_rendezvous ? channel->rendezvous.awaited
           : oldest               ? oldest->done
                                  : (ferry_signal){0};
}
