/* ferry_serve(): the loop that takes frames, moves work on and answers, awake while that pays. */
#include "async/backend/mpi/server/server.h"
#include "async/backend/mpi/bootstrap.h"
#include "async/backend/mpi/framing.h"
#include "async/runtime/lifecycle.h"
#include "pool/base/error.h"

#include <sched.h>
#include <stdlib.h>

static struct server server;

/* ---- Frames ---- */

static struct twin *find_twin(struct guest *guest, uint32_t lane)
{
    return lane < guest->twins.count ? guest->twins.items[lane] : NULL;
}

static struct twin *add_twin(struct guest *guest, const struct frame *frame)
{
    while (guest->twins.count <= frame->lane) {
        if (!VECTOR_RESERVE(&guest->twins, 1))
            return NULL;
        VECTOR_PUSH(&guest->twins) = NULL;
    }
    const struct order *order = (const struct order *)frame->body;
    return guest->twins.items[frame->lane] = twin_create((struct lent *)order->device, frame->lane);
}

static bool take(int client, const struct frame *frame)
{
    if (frame->verb <= ASK_DISMISS)
        return task_take(&server, client, frame);
    struct guest *guest = &server.guests[client];
    struct twin *twin = find_twin(guest, frame->lane);
    if (frame->verb == CANCEL_LANE) {
        if (twin)
            ferry_cancel(twin->queue);
        return true;
    }
    if ((!twin && !(twin = add_twin(guest, frame))) || !twin_take(twin, frame))
        return false;
    if (!twin->is_busy) {
        twin->is_busy = true;
        guest->busy_twins++;
        TAILQ_INSERT_TAIL(&server.busy_twins, twin, link);
    }
    return true;
}

/* ---- A turn ---- */

static bool tell_health(void)
{
    struct lent *lent;
    LIST_FOREACH(lent, &server.lents, link)
        if (!lent_tell_health(lent))
            return false;
    return true;
}

static void tell_progress(void)
{
    for (struct twin *twin = TAILQ_FIRST(&server.busy_twins), *next; twin; twin = next) {
        next = TAILQ_NEXT(twin, link);
        if (twin_tell(twin)) {
            twin->is_busy = false;
            server.guests[twin->lent->client].busy_twins--;
            TAILQ_REMOVE(&server.busy_twins, twin, link);
        }
    }
}

struct turn {
    bool news;
    bool moving;    /* pieces are in transit */
    bool computing; /* a device has work */
};

static struct turn move_on(void)
{
    struct turn turn = {0};
    engine_lock();
    engine_catch_up();
    engine_unlock();
    struct twin *twin;
    TAILQ_FOREACH(twin, &server.busy_twins, link) {
        turn.news |= twin_advance(twin);
        turn.moving |= twin->pieces.transit.is_busy;
        turn.computing |= twin_awaited(twin).timeline != 0;
    }

    engine_lock();
    server.doorbell.happened = false;
    turn.news |= tasks_advance(&server);
    if (tell_health()) {
        tell_progress();
        turn.news |= tasks_reply(&server);
    }
    engine_unlock();
    turn.news |= wire_flush();
    return turn;
}

/* ---- Between turns ---- */

static void ring_doorbell(struct waiter *waiter)
{
    failure_release(waiter->failure);
    event_set(&server.doorbell);
}

/* Work that ends, or a request that is done, cuts it short. Only MPI needs the timeout. */
static void nap(uint64_t idle)
{
    engine_lock();
    struct twin *twin;
    TAILQ_FOREACH(twin, &server.busy_twins, link) {
        twin->waiter = (struct waiter){.fire = ring_doorbell};
        if (twin_awaited(twin).timeline != 0)
            signal_notify(twin_awaited(twin), &twin->waiter);
    }
    engine_add_pollers(-1);
    event_wait(&server.doorbell, clock_now() + job_nap(idle, LONGEST_NAP));
    engine_add_pollers(+1);
    TAILQ_FOREACH(twin, &server.busy_twins, link)
        waiter_withdraw(&twin->waiter);
    engine_unlock();
}

static void add_attendants(int change)
{
    engine_lock();
    engine_add_pollers(change);
    engine_unlock();
}

/* A launcher binds a rank to one core, which this thread then shares with its device. So it yields
 * as soon as that has work, and answers before it looks for more. */
static void serve_until_dismissed(void)
{
    struct spin spin = {0};
    uint64_t news_at = clock_now();
    add_attendants(+1);
    while (!mpi->failure() && (server.clients > 0 || !wire_is_flushed())) {
        bool has_mail = wire_receive(take);
        struct turn turn = move_on();
        if (turn.computing && turn.news) {
            sched_yield();
            move_on();
        }
        if (has_mail || turn.news) {
            spin_end(&spin);
            news_at = clock_now();
            continue;
        }
        spin.shares_core |= turn.computing;
        if (turn.moving && clock_now() - news_at < STALLED)
            sched_yield();
        else if (!spin_again(&spin))
            nap(clock_now() - news_at);
    }
    add_attendants(-1);
}

static ferry_status serve(struct mpi_job *job)
{
    int ranks = job->world.size;
    server = (struct server){
        .guests = calloc((size_t)ranks, sizeof *server.guests),
        .busy_twins = TAILQ_HEAD_INITIALIZER(server.busy_twins),
        .tasks = TAILQ_HEAD_INITIALIZER(server.tasks),
        .doorbell = EVENT_INITIALIZER,
    };
    ferry_status status = server.guests ? job_meet(job) : fail_heap();
    if (status == FERRY_OK) {
        for (int rank = 0; rank < ranks; rank++)
            server.clients += job->roles[rank] == ROLE_CLIENT;
        if (server.clients == 0)
            status = job_refuse_no_client(job);
        serve_until_dismissed();
        if (mpi->failure()) {
            tasks_give_up(&server, ranks);
            status = job_check_transport();
        }
        job_part(job);
    }
    free(server.guests);
    return status;
}

ferry_status ferry_serve(void)
{
    struct mpi_job job;
    ferry_status status = check_not_forked();
    if (status != FERRY_OK || (status = job_enter(&job, ROLE_SERVER)) != FERRY_OK)
        return status;
    if ((status = runtime_acquire()) == FERRY_OK) {
        status = serve(&job);
        runtime_release();
    }
    job.owns_mpi &= status == FERRY_OK; /* MPI_Finalize() would wait for ranks that wait for this */
    job_leave(&job);
    return status;
}
