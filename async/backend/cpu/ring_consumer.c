/* The device's side of the ring: waits for a command, calls its kernel, and tells of its end.
 *
 * Runner 0 takes all ordinary launches. A pipeline that keeps each chunk on one core names a
 * further runner for each of its slots, which sleeps on that slot's core. Moving one thread from
 * core to core instead would cost more than a light kernel. Commands still run one at a time, in
 * order: each runner waits until the next one is its own.
 */
#include "async/backend/cpu/invoke.h"
#include "async/backend/cpu/ring.h"
#include "async/backend/cpu/team.h"
#include "async/os/spin.h"
#include "async/os/system.h"

#include <fenv.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <sys/socket.h>

/* A host that has just enqueued is likely to begin waiting within this time, and then needs no
 * bell. */
#define DOORBELL_DELAY (3 * MICROSECOND)

/* The pause before a short batch: see keep_distance(). */
#define BURST_GAP (2 * MICROSECOND)

#define RING_LINES (RING_BYTES / CACHE_LINE)

/* In place of a line: a runner has taken the next command, and its place may soon be reused. */
#define TAKEN RING_LINES
#define PROGRESS_STEP (2 * RING_LINES)

struct runner {
    struct runners *all;
    unsigned number;
    pthread_t thread;
    uint64_t batch_end; /* in a burst, the last command known to have come */
    bool shares_core, in_burst;
    atomic_bool asleep; /* as its word in the ring says, but out of a wild kernel's easy reach */
};

struct runners {
    struct ring *ring;
    int doorbell;
    const struct runner_hooks *hooks;
    struct team *team;
    struct runner each[MAX_RUNNERS];

    /* The commands that have finished, times PROGRESS_STEP, plus the line at which the next starts.
     */
    _Alignas(CACHE_LINE) _Atomic uint64_t progress;
    _Atomic uint64_t rung;
    _Atomic unsigned count;
    femode_t rounding; /* as the last kernel left it, for the next on any thread */
    unsigned last;     /* the runner of that kernel */
};

static uint64_t finished(const struct runners *all)
{
    return all->progress / PROGRESS_STEP;
}

/* NULL if it has not come, or has been taken. Runner 0 stands in for one that has not been started,
 * or cannot be. A command that is another runner's may be gone at any moment. */
static struct ring_entry *next_entry(const struct runners *all, unsigned *runner)
{
    uint64_t progress = all->progress;
    if (progress & TAKEN)
        return NULL;
    struct ring_entry *entry = ring_entry_at(all->ring, progress % RING_LINES * CACHE_LINE);
    /* The arguments' lines then arrive with the first, and not after it. */
    __builtin_prefetch((const char *)entry + CACHE_LINE);
    __builtin_prefetch((const char *)entry + 2 * CACHE_LINE);
    /* Pairs with the store in channel_submit(). */
    if (atomic_load(&entry->number) != progress / PROGRESS_STEP + 1)
        return NULL;
    /* Pairs with the store in channel_submit(): if the place has been reused, the progress has
     * moved. */
    *runner = atomic_load_explicit(&entry->runner, memory_order_acquire);
    *runner = *runner < all->count ? *runner : 0;
    return all->progress == progress ? entry : NULL;
}

static struct ring_entry *own_entry(const struct runner *runner)
{
    unsigned number;
    struct ring_entry *entry = next_entry(runner->all, &number);
    return entry && number == runner->number ? entry : NULL;
}

/* ---- Running ---- */

static void call_kernel(struct runner *runner, struct ring_entry *entry)
{
    struct runners *all = runner->all;
    /* Pairs with serve_all(): what a worker's other thread mapped or loaded is ready here. */
    (void)atomic_load_explicit(&all->ring->runner.requests, memory_order_acquire);
    if (all->last != runner->number)
        fesetmode(&all->rounding);
    team_begin(all->team, entry->threads, entry->copying);
    if (entry->set_threads == CHECKED_KERNEL) {
        all->hooks->check(entry);
    } else {
        if (entry->set_threads)
            ((void (*)(int))entry->set_threads)(entry->threads);
        call_function(entry->function, entry->values, entry_types(entry), entry->count);
    }
    fegetmode(&all->rounding);
    all->last = runner->number;
    if (__fpending(stdout) > 0) /* what a kernel prints is out by the time that a wait returns */
        fflush(stdout);
}

static void *serve_slot(void *runner);

static void start_runners(struct runners *all, unsigned highest)
{
    for (unsigned number = all->count; number <= highest; number = all->count) {
        struct runner *runner = &all->each[number];
        runner->all = all;
        runner->number = number;
        if (thread_start_with_main_stack(&runner->thread, "ferry-kernels", serve_slot, runner) != 0)
            return;
        all->ring->runner.count = ++all->count;
    }
}

/* A wild kernel may have overwritten what tells the host and the runners whom to wake. */
static void repair_wake_words(struct runners *all)
{
    struct ring *ring = all->ring;
    if (ring->runner.count != all->count)
        ring->runner.count = all->count;
    for (unsigned number = 0; number < all->count; number++)
        if (all->each[number].asleep && !ring->runner.asleep[number].word)
            ring->runner.asleep[number].word = 1;
}

static void run(struct runner *runner, struct ring_entry *entry)
{
    struct runners *all = runner->all;
    struct ring *ring = all->ring;
    atomic_store_explicit(&all->progress, all->progress | TAKEN, memory_order_relaxed);
    unsigned flags = atomic_load(&entry->flags);
    uint64_t start = flags & ENTRY_TIMED ? clock_now() : 0;
    if (!(flags & ENTRY_SKIPPED))
        call_kernel(runner, entry);
    uint64_t number = finished(all) + 1;
    if (flags & ENTRY_TIMED) {
        size_t index = number % RING_ENTRIES;
        atomic_store_explicit(&ring->runner.times[index].start, start, memory_order_relaxed);
        atomic_store_explicit(&ring->runner.times[index].end, clock_now(), memory_order_relaxed);
    }
    int core = team_took_all(all->team) ? EVERY_CORE : sched_getcpu();
    runner->shares_core = core == entry->core || core == EVERY_CORE || flags & ENTRY_CORE_WANTED;
    runner->in_burst = flags & ENTRY_IN_BURST;
    atomic_store_explicit(&ring->runner.core, core, memory_order_relaxed);
    size_t position = ring_next((size_t)((char *)entry - ring->host.entries), entry->count);
    unsigned named = atomic_load_explicit(&entry->runner, memory_order_relaxed);

    /* Publishes the kernel's results, and gives the command's place back. The host stores
     * `alert` and then loads this; ring_if_asked() does the reverse, so one sees the other. */
    atomic_store(&ring->runner.finished, number);
    start_runners(all, named);

    /* Hands on all that the runners share. The host stores a command and then wakes its runner,
     * which may look too early and sleep again; this stores the progress and then loads the
     * command. */
    uint64_t progress = number * PROGRESS_STEP + position / CACHE_LINE;
    if (all->count == 1) {
        atomic_store_explicit(&all->progress, progress, memory_order_relaxed);
        return;
    }
    repair_wake_words(all);
    all->progress = progress;
    unsigned next;
    if (next_entry(all, &next))
        runner_wake(ring, next);
}

/* ---- Waiting ---- */

static void ring_if_asked(struct runners *all)
{
    uint64_t alert = atomic_load(&all->ring->host.alert);
    if (alert != 0 && alert <= finished(all) && alert != all->rung &&
        atomic_exchange(&all->rung, alert) != alert)
        send(all->doorbell, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

/* Returns when it is woken, which may be before its command's turn. */
static void sleep_once(struct runner *runner)
{
    struct ring *ring = runner->all->ring;
    _Atomic uint32_t *asleep = &ring->runner.asleep[runner->number].word;
    runner->asleep = true;
    /* The host stores a command and then loads `asleep`; this does the reverse. */
    atomic_store(asleep, 1);
    if (!own_entry(runner) && !ring->host.stop)
        futex_wait(asleep, 1);
    runner->asleep = false;
    atomic_store(asleep, 0);
}

_Atomic uint32_t *runner_to_wake(struct ring *ring, unsigned number)
{
    if (number > 0 && number >= ring->runner.count)
        number = 0;
    _Atomic uint32_t *asleep = &ring->runner.asleep[number].word;
    return atomic_load(asleep) && atomic_exchange(asleep, 0) ? asleep : NULL;
}

void runner_wake(struct ring *ring, unsigned number)
{
    _Atomic uint32_t *futex = runner_to_wake(ring, number);
    if (futex)
        futex_wake(futex);
}

/* Takes a burst in batches. On the host's heels, the runner would pull away each line as it is
 * being written, and fetching those back would cost the host more than all else in a launch. */
static void keep_distance(struct runner *runner)
{
    uint64_t done = finished(runner->all);
    if (done < runner->batch_end)
        return;
    const _Atomic uint64_t *submitted = &runner->all->ring->host.submitted;
    if (atomic_load_explicit(submitted, memory_order_relaxed) < done + BURST_ENTRIES) {
        ring_if_asked(runner->all);
        spin_for(BURST_GAP);
    }
    runner->batch_end = atomic_load_explicit(submitted, memory_order_relaxed);
}

/* NULL when it is time to sleep. */
static struct ring_entry *spin_for_entry(const struct runner *runner, struct spin *spin)
{
    struct ring_entry *entry;
    while (!(entry = own_entry(runner)) && spin_again(spin))
        if (spin->now - spin->start >= DOORBELL_DELAY)
            ring_if_asked(runner->all);
    ring_if_asked(runner->all);
    return entry;
}

/* NULL when it is time to stop. */
static struct ring_entry *await_entry(struct runner *runner)
{
    struct spin spin = {.shares_core = runner->shares_core};
    if (runner->in_burst && !runner->shares_core)
        keep_distance(runner);
    struct ring_entry *entry = spin_for_entry(runner, &spin);
    for (; !entry && !runner->all->ring->host.stop; entry = own_entry(runner))
        sleep_once(runner);
    spin_end(&spin);
    return entry;
}

/* ---- The runner of a pipeline's slot ---- */

/* It gives the slot's core back at once. NULL when it is time to stop. */
static struct ring_entry *await_slot_entry(struct runner *runner)
{
    struct ring_entry *entry = own_entry(runner);
    ring_if_asked(runner->all);
    while (!entry && !runner->all->ring->host.stop) {
        sleep_once(runner);
        entry = spin_for_entry(runner, &(struct spin){.shares_core = true});
    }
    return entry;
}

/* It is bound to the slot's core, as Linux would wake it on any other that is idle. */
static void *serve_slot(void *argument)
{
    struct runner *runner = argument;
    runner->all->hooks->enter();
    struct affinity allowed = {0};
    affinity_get(&allowed);
    thread_wake_quietly(true); /* the slot has more to do before it yields */
    int core = -1;
    for (struct ring_entry *entry; (entry = await_slot_entry(runner));) {
        if (entry->core != core && affinity_has(&allowed, entry->core))
            thread_bind(core = entry->core);
        run(runner, entry);
    }
    return NULL;
}

void runner_main(struct ring *ring, int doorbell, const struct runner_hooks *hooks)
{
    struct runners all = {ring, doorbell, hooks, team_create(ring->host.cores, hooks->enter),
                          .count = 1};
    struct runner *first = all.each;
    first->all = &all;
    spin_own_thread();
    hooks->enter();
    atomic_store(&ring->runner.core, -1);
    for (struct ring_entry *entry; (entry = await_entry(first));)
        run(first, entry);

    for (unsigned number = 1; number < all.count; number++) {
        runner_wake(ring, number);
        pthread_join(all.each[number].thread, NULL);
    }
    team_destroy(all.team);
}
