/* ferry_serve(): the loop that receives frames, advances the work and sends responses. It spins
 * while that pays, and otherwise sleeps between polls. */
#include "async/backend/mpi/server/server.h"
#include "async/backend/mpi/bootstrap.h"
#include "async/backend/mpi/framing.h"
#include "async/runtime/lifecycle.h"
#include "pool/base/error.h"

#include <sched.h>
#include <stdlib.h>

static struct server server;

/* ---- Frames ---- */

static struct server_channel *find_channel(struct client *client, uint32_t channel_id)
{
    return channel_id < client->channels.count ? client->channels.items[channel_id] : NULL;
}

static struct server_channel *add_channel(struct client *client, const struct frame *frame)
{
    while (client->channels.count <= frame->channel_id) {
        if (!VECTOR_RESERVE(&client->channels, 1))
            return NULL;
        VECTOR_PUSH(&client->channels) = NULL;
    }
    const struct wire_command *wire = (const struct wire_command *)frame->body;
    return client->channels.items[frame->channel_id] =
               server_channel_create((struct session *)wire->device, frame->channel_id);
}

static bool handle_frame(int client_rank, const struct frame *frame)
{
    if (frame->opcode <= REQ_DISMISS)
        return server_rpc_receive(&server, client_rank, frame);
    struct client *client = &server.clients[client_rank];
    struct server_channel *channel = find_channel(client, frame->channel_id);
    if (frame->opcode == CANCEL_CHANNEL) {
        if (channel)
            ferry_cancel(channel->queue);
        return true;
    }
    if ((!channel && !(channel = add_channel(client, frame))) ||
        !server_channel_receive(channel, frame))
        return false;
    if (!channel->is_busy) {
        channel->is_busy = true;
        client->busy_channels++;
        TAILQ_INSERT_TAIL(&server.busy_channels, channel, link);
    }
    return true;
}

/* ---- One iteration of the loop ---- */

static bool report_health(void)
{
    struct session *session;
    LIST_FOREACH(session, &server.sessions, link)
        if (!session_report_health(session))
            return false;
    return true;
}

static void report_completions(void)
{
    for (struct server_channel *channel = TAILQ_FIRST(&server.busy_channels), *next; channel;
         channel = next) {
        next = TAILQ_NEXT(channel, link);
        if (server_channel_report(channel)) {
            channel->is_busy = false;
            server.clients[channel->session->client_rank].busy_channels--;
            TAILQ_REMOVE(&server.busy_channels, channel, link);
        }
    }
}

struct activity {
    bool progressed;
    bool transferring; /* fragments are in flight */
    bool computing;    /* a device has work */
};

static struct activity advance_all(void)
{
    struct activity activity = {0};
    engine_lock();
    engine_catch_up();
    engine_unlock();
    struct server_channel *channel;
    TAILQ_FOREACH(channel, &server.busy_channels, link) {
        activity.progressed |= server_channel_advance(channel);
        activity.transferring |= channel->rendezvous.op.is_busy;
        activity.computing |= server_channel_awaited(channel).timeline != 0;
    }

    engine_lock();
    server.doorbell.happened = false;
    activity.progressed |= server_rpc_advance(&server);
    if (report_health()) {
        report_completions();
        activity.progressed |= server_rpc_reply(&server);
    }
    engine_unlock();
    activity.progressed |= framing_flush();
    return activity;
}

/* ---- Sleeping, and the loop itself ---- */

static void ring_doorbell(struct waiter *waiter)
{
    failure_release(waiter->failure);
    event_set(&server.doorbell);
}

/* The end of a command or of a request wakes the thread early. The timeout is only for polling
 * MPI. */
static void sleep_between_polls(uint64_t idle)
{
    engine_lock();
    struct server_channel *channel;
    TAILQ_FOREACH(channel, &server.busy_channels, link) {
        channel->waiter = (struct waiter){.fire = ring_doorbell};
        if (server_channel_awaited(channel).timeline != 0)
            signal_notify(server_channel_awaited(channel), &channel->waiter);
    }
    engine_add_pollers(-1);
    event_wait(&server.doorbell, clock_now() + bootstrap_sleep_time(idle, MAX_SLEEP));
    engine_add_pollers(+1);
    TAILQ_FOREACH(channel, &server.busy_channels, link)
        waiter_withdraw(&channel->waiter);
    engine_unlock();
}

static void add_pollers(int change)
{
    engine_lock();
    engine_add_pollers(change);
    engine_unlock();
}

/* A launcher binds a rank to one core, which this thread then shares with its device. So the thread
 * yields as soon as the device has work, and sends its responses before it receives more. */
static void serve_until_dismissed(void)
{
    struct spin spin = {0};
    uint64_t progressed_at = clock_now();
    add_pollers(+1);
    while (!mpi->failure() && (server.active_clients > 0 || !framing_is_flushed())) {
        bool has_message = framing_receive(handle_frame);
        struct activity activity = advance_all();
        if (activity.computing && activity.progressed) {
            sched_yield();
            advance_all();
        }
        if (has_message || activity.progressed) {
            spin_end(&spin);
            progressed_at = clock_now();
            continue;
        }
        spin.shares_core |= activity.computing;
        if (activity.transferring && clock_now() - progressed_at < STALL_TIME)
            sched_yield();
        else if (!spin_again(&spin))
            sleep_between_polls(clock_now() - progressed_at);
    }
    add_pollers(-1);
}

static ferry_status serve(struct mpi_job *job)
{
    int ranks = job->world.size;
    server = (struct server){
        .clients = calloc((size_t)ranks, sizeof *server.clients),
        .busy_channels = TAILQ_HEAD_INITIALIZER(server.busy_channels),
        .rpcs = TAILQ_HEAD_INITIALIZER(server.rpcs),
        .doorbell = EVENT_INITIALIZER,
    };
    ferry_status status = server.clients ? bootstrap_connect(job) : fail_heap();
    if (status == FERRY_OK) {
        for (int rank = 0; rank < ranks; rank++)
            server.active_clients += job->roles[rank] == ROLE_CLIENT;
        if (server.active_clients == 0)
            status = bootstrap_fail_no_client(job);
        serve_until_dismissed();
        if (mpi->failure()) {
            server_rpc_abandon_all(&server, ranks);
            status = bootstrap_check_transport();
        }
        bootstrap_disconnect(job);
    }
    free(server.clients);
    return status;
}

ferry_status ferry_serve(void)
{
    struct mpi_job job;
    ferry_status status = check_not_forked();
    if (status != FERRY_OK || (status = bootstrap_initialise(&job, ROLE_SERVER)) != FERRY_OK)
        return status;
    if ((status = runtime_acquire()) == FERRY_OK) {
        status = serve(&job);
        runtime_release();
    }
    /* After a failure, skip MPI_Finalize(): it would wait for ranks that are waiting for this
     * one. */
    job.owns_mpi &= status == FERRY_OK;
    bootstrap_finalise(&job);
    return status;
}
