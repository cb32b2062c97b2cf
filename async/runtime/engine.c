/* The lock, deferred steps, and the watch on the devices' progress. */
#include "async/runtime/engine.h"

#include "async/os/system.h"
#include "async/runtime/thread_pool.h"

/* A spinning thread watches this many busy devices. It comes back for any others now and then. */
#define SPIN_SOURCES 128
#define LOOK_AT_OTHERS (16 * MICROSECOND)

static struct {
    pthread_mutex_t lock;
    TAILQ_HEAD(, deferred) deferred;
    TAILQ_HEAD(, completion_source) sources; /* the busy ones, and those that were until just now */
    int blocked_count, pollers, spinners;
    _Atomic uint32_t *to_wake;
} engine = {
    .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
    .deferred = TAILQ_HEAD_INITIALIZER(engine.deferred),
    .sources = TAILQ_HEAD_INITIALIZER(engine.sources),
};

/* On a line of its own, as spinning threads read it. */
static _Alignas(CACHE_LINE) atomic_uint nudges;

void engine_defer(struct deferred *deferred)
{
    if (!deferred->due)
        TAILQ_INSERT_TAIL(&engine.deferred, deferred, link);
    deferred->due = true;
}

void engine_run_deferred(void)
{
    struct deferred *deferred;
    while ((deferred = TAILQ_FIRST(&engine.deferred))) {
        TAILQ_REMOVE(&engine.deferred, deferred, link);
        deferred->due = false;
        deferred->run(deferred);
    }
}

static bool collect(struct completion_source *completions)
{
    /* Pairs with the device's store after a piece of work, so that its results are visible. */
    uint64_t value = atomic_load(completions->word);
    if (value == completions->seen)
        return false;
    completions->seen = value;
    completions->busy = completions->collect(completions, value);
    return true;
}

void engine_catch_up(void)
{
    struct completion_source *completions;
    TAILQ_FOREACH(completions, &engine.sources, link)
        collect(completions);
    engine_run_deferred();
}

static void unlist(struct completion_source *completions)
{
    if (completions->listed)
        TAILQ_REMOVE(&engine.sources, completions, link);
    completions->listed = completions->busy = false;
}

/* Returns whether work turned out to have ended. */
static bool set_notify_armed(void)
{
    bool unwatched = engine.pollers == 0 && engine.blocked_count > 0, news = false;
    for (struct completion_source *completions = TAILQ_FIRST(&engine.sources), *next; completions;
         completions = next) {
        next = TAILQ_NEXT(completions, link);
        completions->arm_notify(completions, unwatched && completions->busy);
        if (!completions->busy)
            unlist(completions);
        else if (unwatched) /* what ended before the alert was set raises none */
            news |= collect(completions);
    }
    return news;
}

static void settle(void)
{
    do
        engine_run_deferred();
    while (set_notify_armed());
    thread_pool_dispatch();
}

void engine_lock(void)
{
    if (pthread_mutex_trylock(&engine.lock) == 0)
        return;
    thread_pool_wait_for_lock(true);
    pthread_mutex_lock(&engine.lock);
    thread_pool_wait_for_lock(false);
}

void engine_wake_on_unlock(_Atomic uint32_t *futex)
{
    if (engine.to_wake)
        futex_wake(engine.to_wake);
    engine.to_wake = futex;
}

static void release_lock(void)
{
    _Atomic uint32_t *futex = engine.to_wake;
    engine.to_wake = NULL;
    pthread_mutex_unlock(&engine.lock);
    if (futex)
        futex_wake(futex);
}

void engine_unlock(void)
{
    settle();
    release_lock();
}

void engine_add_blocked(int change)
{
    engine.blocked_count += change;
}

void engine_add_pollers(int change)
{
    engine.pollers += change;
}

void engine_wake_spinners(void)
{
    if (engine.spinners > 0)
        atomic_fetch_add_explicit(&nudges, 1, memory_order_relaxed);
}

void engine_add_source(struct completion_source *completions)
{
    completions->busy = true;
    if (completions->listed)
        return;
    completions->listed = true;
    TAILQ_INSERT_TAIL(&engine.sources, completions, link);
    engine_wake_spinners();
}

void engine_remove_source(struct completion_source *completions)
{
    unlist(completions);
    while (completions->spinners > 0) {
        engine_wake_spinners();
        engine_unlock();
        sched_yield();
        engine_lock();
    }
}

bool engine_spin(struct spin *spin, const atomic_bool *flag)
{
    engine.pollers++;
    engine.spinners++;
    settle();

    struct completion_source *watched[SPIN_SOURCES], *completions = TAILQ_FIRST(&engine.sources);
    uint64_t seen[SPIN_SOURCES];
    size_t count = 0;
    for (; completions && count < SPIN_SOURCES;
         completions = TAILQ_NEXT(completions, link), count++) {
        completions->spinners++;
        watched[count] = completions;
        seen[count] = completions->seen;
        spin->shares_core |= completions->shares_core;
    }
    unsigned nudged = atomic_load_explicit(&nudges, memory_order_relaxed);
    uint64_t come_back = completions ? clock_now() + LOOK_AT_OTHERS : NEVER;
    release_lock();

    /* These loads are hints. What they hint at is read again under the lock. */
    bool patient = true, news = false;
    while (!news && (patient = spin_again(spin))) {
        for (size_t i = 0; i < count; i++)
            if (watched[i]->poll)
                watched[i]->poll();
        news = spin->now >= come_back || atomic_load_explicit(flag, memory_order_relaxed) ||
               atomic_load_explicit(&nudges, memory_order_relaxed) != nudged;
        for (size_t i = 0; i < count; i++)
            news |= atomic_load_explicit(watched[i]->word, memory_order_relaxed) != seen[i];
    }

    engine_lock();
    for (size_t i = 0; i < count; i++)
        watched[i]->spinners--;
    engine.spinners--;
    engine.pollers--;
    return patient;
}

void event_set(struct event *event)
{
    atomic_store_explicit(&event->happened, true, memory_order_relaxed);
    pthread_cond_broadcast(&event->changed);
}

bool event_wait(struct event *event, uint64_t deadline)
{
    struct timespec until = {(time_t)(deadline / SECOND), (long)(deadline % SECOND)};
    settle();
    engine_wake_on_unlock(NULL);
    while (!event->happened) {
        if (deadline == NEVER)
            pthread_cond_wait(&event->changed, &engine.lock);
        else if (pthread_cond_clockwait(&event->changed, &engine.lock, CLOCK_MONOTONIC, &until))
            break;
    }
    return event->happened;
}
