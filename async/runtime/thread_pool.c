/* How many threads are awake, and which job each takes.
 *
 * A core is left for the device. On the others, a thread that has finished a job spins for the
 * next, so a stream of brief jobs runs on one thread with no system call. A thread that helps
 * with a stream's copies may have to share the device's core: it lingers there, yielding.
 */
#include "async/runtime/thread_pool.h"

#include "async/os/cores.h"
#include "async/os/system.h"
#include "async/runtime/event_loop.h"
#include "pool/base/error.h"

#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A brief job that outlasts this has blocked after all: in a stage, or on a page fault. */
#define PATROL_PERIOD (4 * MILLISECOND)

/* This many callbacks run at once, or one for each core, beside those that have blocked. */
#define CALLBACKS_AT_ONCE 16

/* Likewise for calls of drivers. A busy queue has two, and a GPU runs up to 32 queues at once. */
#define DRIVER_JOBS_AT_ONCE 64

/* A job that has computed for this long may be spinning until another has run. */
#define LONG_JOB (8 * MILLISECOND)

struct member {
    pthread_t thread;
    pid_t id; /* the kernel's */
    struct event woken;
    SLIST_ENTRY(member) link, asleep_link;
};

/* A job while it runs. */
struct shift {
    enum job_kind kind;
    const struct member *member; /* NULL on a thread of the user's, which only copies */
    bool patrolled;
    uint64_t patrolled_at; /* by its thread's CPU time */
    atomic_bool waits_for_lock;
    LIST_ENTRY(shift) link;
};

static struct {
    TAILQ_HEAD(, job) ready[JOB_KINDS];
    int ready_count[JOB_KINDS], running[JOB_KINDS], most_running[JOB_KINDS];
    LIST_HEAD(, shift) shifts;

    SLIST_HEAD(, member) members, asleep;
    int member_count;
    int seeking; /* members that will look for a job without being woken */
    int spinning_members, spinning_waiters, lingering_members;
    atomic_bool called; /* tells spinning members to look */
    bool stopping;

    struct watch patrol;
    bool patrolling, worked_since_patrol;
} thread_pool;

static _Thread_local struct shift *my_shift;
static _Thread_local const struct member *my_member;

static int spare_cores(void)
{
    return thread_pool.most_running[JOB_BRIEF] - thread_pool.running[JOB_BRIEF] -
           thread_pool.running[JOB_BULK] - thread_pool.spinning_waiters;
}

static int startable(enum job_kind kind)
{
    int room = thread_pool.most_running[kind] - thread_pool.running[kind];
    return room <= 0                              ? 0
           : room < thread_pool.ready_count[kind] ? room
                                                  : thread_pool.ready_count[kind];
}

static void count_shift(const struct shift *shift, int change)
{
    thread_pool.running[shift->kind] += change;
    if (shift->kind == JOB_BRIEF)
        engine_add_pollers(change);
}

static void make_blocking(struct shift *shift)
{
    count_shift(shift, -1);
    shift->kind = JOB_BLOCKING;
    count_shift(shift, +1);
}

static void start_patrol(void)
{
    if (!thread_pool.patrolling)
        watch_arm(&thread_pool.patrol, false, clock_now() + PATROL_PERIOD);
    thread_pool.patrolling = true;
}

static uint64_t cpu_time_of(const struct member *member)
{
    clockid_t clock;
    struct timespec time = {0};
    if (pthread_getcpuclockid(member->thread, &clock) == 0)
        clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

/* Whether it runs or waits for a core. False if the system does not say. */
static bool is_runnable(const struct member *member)
{
    char path[48], text[64];
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", member->id);
    file_read_start(path, text, sizeof text);
    const char *name_end = strrchr(text, ')');
    return name_end && strncmp(name_end, ") R", 3) == 0;
}

/* The clock alone cannot tell: on busy cores, each further thread would make more look blocked. */
static bool has_blocked(struct shift *shift)
{
    if (!shift->patrolled) {
        shift->patrolled_at = cpu_time_of(shift->member);
        return false;
    }
    return cpu_time_of(shift->member) - shift->patrolled_at > LONG_JOB ||
           (!is_runnable(shift->member) && !shift->waits_for_lock);
}

/* Whether jobs of this kind wait for the places of others, which may have blocked. */
static bool is_held_up(enum job_kind kind)
{
    return (kind == JOB_DRIVER || kind == JOB_CALLBACK) &&
           thread_pool.ready_count[kind] > startable(kind);
}

static void patrol(struct watch *watch)
{
    (void)watch;
    struct shift *shift;
    LIST_FOREACH(shift, &thread_pool.shifts, link) {
        if (shift->kind != JOB_BRIEF && !is_held_up(shift->kind))
            continue;
        if (shift->kind == JOB_BRIEF ? shift->patrolled : has_blocked(shift))
            make_blocking(shift);
        shift->patrolled = true;
    }
    thread_pool.patrolling = false;
    if (thread_pool.worked_since_patrol || thread_pool.running[JOB_BRIEF] > 0)
        start_patrol();
    thread_pool.worked_since_patrol = false;
}

int thread_pool_cores(void)
{
    return thread_pool.most_running[JOB_BULK];
}

bool thread_pool_wants_every_core(void)
{
    return thread_pool.lingering_members > 0 ||
           thread_pool.running[JOB_BRIEF] + thread_pool.running[JOB_BULK] >= thread_pool_cores();
}

void thread_pool_submit(struct job *job)
{
    job->ready = true;
    TAILQ_INSERT_TAIL(&thread_pool.ready[job->kind], job, link);
    thread_pool.ready_count[job->kind]++;
}

void thread_pool_run_here(struct job *job)
{
    job->ready = false;
    TAILQ_REMOVE(&thread_pool.ready[job->kind], job, link);
    thread_pool.ready_count[job->kind]--;

    struct shift shift = {.kind = job->kind, .member = my_member}, *outer = my_shift;
    my_shift = &shift;
    LIST_INSERT_HEAD(&thread_pool.shifts, &shift, link);
    count_shift(&shift, +1);
    if (shift.kind == JOB_BRIEF) {
        thread_pool.worked_since_patrol = true;
        start_patrol();
    }
    if (spare_cores() < thread_pool.spinning_members)
        engine_wake_spinners(); /* one of them should make way */

    job->run(job);

    count_shift(&shift, -1);
    LIST_REMOVE(&shift, link);
    my_shift = outer;
}

void thread_pool_will_wait(void)
{
    if (my_shift)
        make_blocking(my_shift);
}

void thread_pool_wait_for_lock(bool waiting)
{
    if (my_shift)
        my_shift->waits_for_lock = waiting;
}

bool thread_pool_spin_waiter(struct spin *spin, const atomic_bool *flag)
{
    spin->briefly = spare_cores() <= 0;
    if (thread_pool.spinning_members > 0 && spare_cores() <= thread_pool.spinning_members)
        engine_wake_spinners(); /* a waiter has more to gain from the core */
    thread_pool.spinning_waiters++;
    bool patient = engine_spin(spin, flag);
    thread_pool.spinning_waiters--;
    return patient;
}

static struct job *next_job(void)
{
    for (enum job_kind kind = 0; kind < JOB_KINDS; kind++)
        if (startable(kind) > 0)
            return TAILQ_FIRST(&thread_pool.ready[kind]);
    return NULL;
}

static bool spin_for_job(struct spin *spin, bool may_linger)
{
    int others = thread_pool.running[JOB_BLOCKING] + thread_pool.running[JOB_DRIVER] +
                 thread_pool.running[JOB_CALLBACK];
    bool has_core = spare_cores() - others > thread_pool.spinning_members;
    if (!has_core && !may_linger)
        return false;
    int *count = has_core ? &thread_pool.spinning_members : &thread_pool.lingering_members;
    spin->shares_core |= !has_core;
    thread_pool.called = false;
    ++*count;
    bool patient = engine_spin(spin, &thread_pool.called);
    --*count;
    return patient;
}

static void sleep_for_job(struct member *member)
{
    member->woken.happened = false;
    SLIST_INSERT_HEAD(&thread_pool.asleep, member, asleep_link);
    thread_pool.seeking--;
    event_wait(&member->woken, NEVER);
}

static void *member_main(void *argument)
{
    struct member *member = argument;
    member->id = gettid();
    my_member = member;
    struct spin spin = {0};
    bool may_linger = false;
    spin_own_thread();
    engine_lock();
    while (!thread_pool.stopping) {
        engine_catch_up();
        struct job *job = next_job();
        if (job) {
            spin_end(&spin);
            may_linger = job->recurs;
            thread_pool.seeking--;
            thread_pool_run_here(job);
            thread_pool.seeking++;
        } else if (!spin_for_job(&spin, may_linger) && !thread_pool.stopping) {
            may_linger = false;
            sleep_for_job(member); /* it is woken at once if a job came meanwhile */
        }
    }
    engine_unlock();
    return NULL;
}

/* Returns 0 or an errno value. */
static int add_member(void)
{
    struct member *member = malloc(sizeof *member);
    if (!member)
        return ENOMEM;
    member->woken = EVENT_INITIALIZER;
    int error = thread_start(&member->thread, "ferry-crew", member_main, member);
    if (error != 0) {
        free(member);
        return error;
    }
    SLIST_INSERT_HEAD(&thread_pool.members, member, link);
    thread_pool.member_count++;
    thread_pool.seeking++;
    return 0;
}

/* The last to sleep wakes first, as its cache is warmest. */
static bool wake_member(void)
{
    struct member *member = SLIST_FIRST(&thread_pool.asleep);
    if (!member)
        return false;
    SLIST_REMOVE_HEAD(&thread_pool.asleep, asleep_link);
    thread_pool.seeking++;
    event_set(&member->woken);
    return true;
}

void thread_pool_dispatch(void)
{
    int wanted = 0;
    for (enum job_kind kind = 0; kind < JOB_KINDS; kind++)
        wanted += startable(kind);
    if (is_held_up(JOB_DRIVER) || is_held_up(JOB_CALLBACK))
        start_patrol();
    if (wanted > 0)
        thread_pool.called = true;
    while (thread_pool.seeking < wanted)
        if (!wake_member() && add_member() != 0) {
            start_patrol(); /* the jobs wait for a member to finish, or for the next try */
            break;
        }
}

ferry_status thread_pool_reserve(int threads)
{
    while (thread_pool.member_count < threads)
        if ((errno = add_member()) != 0)
            return fail(FERRY_NO_MEMORY, "cannot start a thread: %m");
    return FERRY_OK;
}

ferry_status thread_pool_start(void)
{
    ferry_status status = watch_open(&thread_pool.patrol, -1, patrol);
    if (status != FERRY_OK)
        return status;
    int cores = (int)cores_usable();

    engine_lock();
    for (enum job_kind kind = 0; kind < JOB_KINDS; kind++)
        TAILQ_INIT(&thread_pool.ready[kind]);
    thread_pool.most_running[JOB_BLOCKING] = INT_MAX;
    thread_pool.most_running[JOB_DRIVER] = DRIVER_JOBS_AT_ONCE;
    thread_pool.most_running[JOB_CALLBACK] = cores > CALLBACKS_AT_ONCE ? cores : CALLBACKS_AT_ONCE;
    thread_pool.most_running[JOB_BULK] = cores;
    thread_pool.most_running[JOB_BRIEF] = cores > 1 ? cores - 1 : 1;
    thread_pool.seeking = 0;
    thread_pool.stopping = thread_pool.patrolling = false;
    status = thread_pool_reserve(1);
    engine_unlock();
    if (status != FERRY_OK)
        watch_close(&thread_pool.patrol);
    return status;
}

void thread_pool_stop(void)
{
    engine_lock();
    thread_pool.stopping = true;
    thread_pool.called = true;
    while (wake_member())
        continue;
    engine_unlock();

    for (; thread_pool.member_count > 0; thread_pool.member_count--) {
        struct member *member = SLIST_FIRST(&thread_pool.members);
        SLIST_REMOVE_HEAD(&thread_pool.members, link);
        pthread_join(member->thread, NULL);
        free(member);
    }
    watch_close(&thread_pool.patrol);
}
