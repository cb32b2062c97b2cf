/* The pump, and who works it. */
#include "async/backend/mpi/client/progress.h"

#include "async/backend/mpi/bootstrap.h"
#include "async/backend/mpi/client/channel.h"
#include "async/backend/mpi/client/rpc.h"
#include "async/backend/mpi/framing.h"
#include "pool/base/error.h"

#include <sched.h>

/* The postman's nap while other threads pump, and the longest that new work waits for its end. Each
 * waking costs one of them a round trip's time, so it grows for as long as they keep at it. */
#define STAND_BY (200 * MICROSECOND)
#define LONGEST_STAND_BY (2 * MILLISECOND)

/* With nothing under way, only a device's loss can come. */
#define IDLE_NAP (100 * MILLISECOND)

static bool collect(struct completion_source *completions, uint64_t value);
static void alert(struct completion_source *completions, bool on);
static void poll_for_waiter(void);

static struct {
    /* The pump's. Its lock comes before the engine's. */
    pthread_mutex_t pumping;
    bool is_open;
    struct lane_list lanes; /* those with work */

    /* Under the engine's lock. */
    struct lane_list stirred;
    size_t busy_lanes;
    bool dozing, stopping;
    struct event doorbell, quiet;
    struct completion_source completions;

    /* Hints, which any thread reads. */
    atomic_bool has_mail; /* a lane was stirred, or a call is unsent */
    atomic_bool awaited;  /* a thread sleeps until some work ends */
    atomic_bool moving;   /* pieces are in transit */
    atomic_bool polled;   /* by a waiting thread, since the postman last looked */
    _Atomic uint64_t news_at, lulls;
} post = {
    .pumping = PTHREAD_MUTEX_INITIALIZER,
    .lanes = TAILQ_HEAD_INITIALIZER(post.lanes),
    .stirred = TAILQ_HEAD_INITIALIZER(post.stirred),
    .doorbell.changed = PTHREAD_COND_INITIALIZER,
    .quiet.changed = PTHREAD_COND_INITIALIZER,
    .completions = {&post.lulls, .collect = collect, .arm_notify = alert, .poll = poll_for_waiter},
};

/* ---- The pump ---- */

static bool take(int rank, const struct frame *frame)
{
    if (frame->verb == TELL_PROGRESS || frame->verb == TELL_BYTES) {
        lane_take(frame);
        return true;
    }
    engine_lock();
    calls_take(rank, frame);
    engine_unlock();
    return true;
}

/* False if some is left. */
static bool take_mail(void)
{
    engine_lock();
    TAILQ_CONCAT(&post.lanes, &post.stirred, link);
    bool all = calls_send();
    post.has_mail = !all;
    engine_unlock();
    return all;
}

/* Under the engine's lock. The lane may be freed as soon as that is dropped. */
static void retire(struct lane *lane)
{
    TAILQ_REMOVE(&post.lanes, lane, link);
    lane->is_busy = false;
    if (--post.busy_lanes == 0) {
        post.lulls++;
        event_set(&post.quiet);
    }
}

static bool advance_lanes(void)
{
    bool news = false, moving = false;
    for (struct lane *lane = TAILQ_FIRST(&post.lanes), *next; lane; lane = next) {
        next = TAILQ_NEXT(lane, link);
        news |= lane_advance(lane);
        moving |= lane->transit.is_busy;
        if (!lane_can_land(lane))
            continue;
        engine_lock();
        if (lane_land(lane))
            retire(lane);
        engine_unlock();
        news = true;
    }
    post.moving = moving;
    return news;
}

/* No answer will come any more. */
static void break_down(void)
{
    job_check_transport();
    engine_lock();
    calls_fail(ferry_error());
    TAILQ_CONCAT(&post.lanes, &post.stirred, link);
    for (struct lane *lane; (lane = TAILQ_FIRST(&post.lanes)); retire(lane)) {
        mpi->cancel(&lane->transit);
        lane_give_up(lane);
    }
    engine_unlock();
    post.moving = false;
}

/* Returns whether anything happened. What is ready goes first, as its answer may be waited for. */
static bool pump(void)
{
    if (pthread_mutex_trylock(&post.pumping) != 0)
        return false;
    bool news = false;
    if (post.is_open) {
        news = (post.has_mail && take_mail()) || wire_receive(take);
        news |= advance_lanes();
        news |= wire_flush();
        if (news)
            post.news_at = clock_now();
        if (mpi->failure())
            break_down();
    }
    pthread_mutex_unlock(&post.pumping);
    return news;
}

/* ---- Who pumps ---- */

static void poll_for_waiter(void)
{
    atomic_store_explicit(&post.polled, true, memory_order_relaxed);
    pump();
}

/* The pump ends work itself, so the word only tells that none is left. */
static bool collect(struct completion_source *completions, uint64_t value)
{
    (void)completions, (void)value;
    return post.busy_lanes > 0;
}

static void alert(struct completion_source *completions, bool on)
{
    (void)completions;
    if (on && !post.awaited)
        event_set(&post.doorbell);
    if (on != post.awaited)
        post.awaited = on;
}

void post_stir(struct lane *lane)
{
    if (!lane->is_busy) {
        lane->is_busy = true;
        post.busy_lanes++;
        TAILQ_INSERT_TAIL(&post.stirred, lane, link);
        post.has_mail = true;
    }
    engine_add_source(&post.completions);
    if (post.dozing)
        event_set(&post.doorbell);
    post.dozing = false;
}

void post_ring(void)
{
    post.has_mail = true;
    event_set(&post.doorbell);
}

/* Returns false if it leaves the rest to a waiting thread. */
static bool pump_while_useful(bool has_calls)
{
    struct spin spin = {0};
    for (;;) {
        bool news = pump();
        if (atomic_exchange(&post.polled, false) && !post.awaited)
            return false;
        if (news)
            spin_end(&spin);
        else if (post.moving && clock_now() - post.news_at < STALLED)
            sched_yield();
        else if (!(post.awaited || has_calls) || !spin_again(&spin))
            return true;
    }
}

void post_run(void)
{
    spin_own_thread();
    for (uint64_t in_charge_at = clock_now(); !post.stopping;) {
        post.doorbell.happened = post.dozing = false;
        bool has_calls = calls_are_open();
        engine_unlock();
        bool in_charge = pump_while_useful(has_calls);
        engine_lock();

        bool busy = post.busy_lanes > 0 || calls_are_open();
        uint64_t news_at = post.news_at, now = clock_now();
        if (in_charge)
            in_charge_at = now;
        bool is_quiet = in_charge && !post.has_mail;
        uint64_t nap = is_quiet ? job_nap(now - news_at, busy ? LONGEST_NAP : IDLE_NAP)
                                : max_size(job_nap(now - in_charge_at, LONGEST_STAND_BY), STAND_BY);
        post.dozing = is_quiet && nap > STAND_BY;
        event_wait(&post.doorbell, busy || far_devices_are_open() ? now + nap : NEVER);
    }
    post.stopping = false;
}

void post_stop(void)
{
    engine_lock();
    post.stopping = true;
    event_set(&post.doorbell);
    engine_unlock();
}

/* ---- Its hours ---- */

void post_open(void)
{
    pthread_mutex_lock(&post.pumping);
    post.is_open = true;
    pthread_mutex_unlock(&post.pumping);
}

void post_close(void)
{
    engine_lock();
    while (post.busy_lanes > 0) {
        post.quiet.happened = false;
        event_wait(&post.quiet, NEVER);
    }
    engine_remove_source(&post.completions);
    engine_unlock();
    pthread_mutex_lock(&post.pumping);
    while (post.is_open && !wire_is_flushed() && !mpi->failure())
        wire_flush();
    post.is_open = false;
    pthread_mutex_unlock(&post.pumping);
}
