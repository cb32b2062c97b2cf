/* Runs a launch in an order that a GPU is allowed, and that is the worst for a careless kernel.
 *
 * Nothing is left to the scheduler, which on two cores seldom makes threads collide. The launch
 * has LANES, the threads of the GPU. Each runs the whole function, and its share of each loop in a
 * scattered order. They run one after another, so the first has finished all of its loops before
 * the last has begun. A lane that is about to store where another has stored is held there, with
 * what it has loaded, while the next lane runs from start to end on a second thread.
 */
#include "async/backend/host/race_check.h"

#include "async/backend/cpu/dl_module.h"
#include "async/backend/cpu/invoke.h"
#include "async/os/system.h"

#include <time.h>

#define LANES 16u
#define SHARES (LANES - 1) /* of a loop */
#define HOLDS_PER_LANE 3   /* so that a harmless flag does not use up every other lane */
#define SET_BITS 7
#define WAYS 4 /* so that two busy addresses with one hash do not hide each other */

/* A held lane may have a mutex that the other wants, so it goes on after this long. */
#define HOLD_SECONDS 1

struct lane {
    struct trial *trial;
    unsigned number, holds_left;
    uint64_t loops; /* that it has begun */
    bool in_loop, was_contested;
    uintptr_t stack_top;
};

/* One launch. A lane on the second thread reads only `entry` and `seed`. */
struct trial {
    struct ring_entry *entry;
    uint64_t seed;
    unsigned begun; /* lanes */
    bool has_held, overdue;
    struct lane overtaker;
    pthread_t thread; /* the overtaker's, which is still to be joined if `overdue` */

    /* Recent stores, by hash, the latest first. Those of loops are apart, or they would crowd out
     * the others. */
    struct store {
        const void *address;
        unsigned lane;
    } stores[2][1 << SET_BITS][WAYS];
};

/* The words that a FERRY_FOR keeps for ferry_next_(). All but the first start as 0. */
enum { LOOP_COUNT, LOOP_TAKEN, LOOP_INDEX, LOOP_STRIDE };

/* NULL in a serial launch, and on a kernel's own threads. */
static _Thread_local struct lane *this_lane;

static uint64_t scramble(uint64_t value)
{
    value = (value + 1) * 0x9e3779b97f4a7c15;
    value = (value ^ value >> 32) * 0x9e3779b97f4a7c15;
    return value ^ value >> 32;
}

static bool are_coprime(uint64_t a, uint64_t b)
{
    while (b != 0) {
        uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a == 1;
}

static uint64_t stride_on(uint64_t index, uint64_t stride, unsigned steps, uint64_t count)
{
    for (; steps > 0; steps--)
        index = stride < count - index ? index + stride : stride - (count - index);
    return index;
}

/* A stride that shares no factor with the count visits every iteration once, and the lanes take
 * the visits in turn. Loops are dealt from the last lane and from the first by turns, and the lane
 * at the far end gets nothing. So the second loop begins before any of the first has run. */
static void deal(struct lane *lane, uint64_t *loop)
{
    uint64_t count = loop[LOOP_COUNT], ordinal = lane->loops++;
    unsigned turn = ordinal % 2 ? lane->number : LANES - 1 - lane->number;
    if (count == 0 || turn == SHARES) {
        loop[LOOP_TAKEN] = count;
        return;
    }
    uint64_t luck = scramble(lane->trial->seed + ordinal);
    uint64_t stride = count / 4 + luck % (count / 2 + 1);
    while (!are_coprime(stride, count))
        stride++;
    loop[LOOP_TAKEN] = turn;
    loop[LOOP_INDEX] = stride_on(scramble(luck) % count, stride, turn, count);
    loop[LOOP_STRIDE] = stride_on(0, stride, SHARES, count);
}

static uint64_t next_iteration(uint64_t *loop)
{
    struct lane *lane = this_lane;
    if (!lane)
        return loop[LOOP_TAKEN] < loop[LOOP_COUNT] ? loop[LOOP_TAKEN]++ : UINT64_MAX;
    if (loop[LOOP_TAKEN] == 0)
        deal(lane, loop);
    lane->in_loop = loop[LOOP_TAKEN] < loop[LOOP_COUNT];
    if (!lane->in_loop)
        return UINT64_MAX;
    uint64_t index = loop[LOOP_INDEX];
    loop[LOOP_TAKEN] += SHARES;
    loop[LOOP_INDEX] = stride_on(index, loop[LOOP_STRIDE], 1, loop[LOOP_COUNT]);
    return index;
}

static void call_once(struct ring_entry *entry)
{
    call_function(entry->function, entry->values, entry_types(entry), entry->count);
}

static void *run_lane(void *argument)
{
    this_lane = argument;
    this_lane->stack_top = (uintptr_t)__builtin_frame_address(0);
    call_once(this_lane->trial->entry);
    this_lane = NULL;
    return NULL;
}

/* With no thread to be had, the next lane just runs in its turn. */
static void let_next_overtake(struct trial *trial)
{
    trial->overtaker = (struct lane){.trial = trial, .number = trial->begun};
    if (thread_start(&trial->thread, "ferry-check", run_lane, &trial->overtaker) != 0)
        return;
    trial->begun++;
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += HOLD_SECONDS;
    trial->overdue = pthread_timedjoin_np(trial->thread, NULL, &deadline) != 0;
}

/* Whether another lane was the last to store there. */
static bool note_store(const struct lane *lane, const void *address)
{
    uint64_t hash = scramble((uintptr_t)address) >> (64 - SET_BITS);
    struct store *set = lane->trial->stores[lane->in_loop][hash], moved = {address, lane->number};
    for (int way = 0; way < WAYS; way++) {
        struct store old = set[way];
        set[way] = moved;
        if (old.address == address)
            return old.lane != lane->number;
        moved = old;
    }
    return false;
}

static void before_store(const void *address)
{
    struct lane *lane = this_lane;
    uintptr_t at = (uintptr_t)address;
    if (!lane || lane->holds_left == 0 ||
        (at > (uintptr_t)__builtin_frame_address(0) && at < lane->stack_top))
        return;
    struct trial *trial = lane->trial;
    bool contested = note_store(lane, address);

    /* The first store in a loop is held anyway, as at a second there may be no lane left. So is
     * the one after a contested store, whose value the lane may mean to load again. */
    bool suspect = lane->in_loop && (!trial->has_held || lane->was_contested);
    lane->was_contested = contested;
    if ((contested || suspect) && trial->begun < LANES && !trial->overdue) {
        trial->has_held = true;
        lane->holds_left--;
        let_next_overtake(trial);
    }
}

ferry_status check_attach(uint64_t module)
{
    typedef void setter(uint64_t(uint64_t *), void(const void *));
    uint64_t set_hooks;
    ferry_status status = module_find(module, "ferry_set_hooks_", &set_hooks);
    if (status == FERRY_OK)
        ((setter *)set_hooks)(next_iteration, before_store);
    return status;
}

void check_call(struct ring_entry *entry)
{
    if (entry->threads == 1) {
        call_once(entry);
        return;
    }
    /* Each launch has another order, and each run of a program the same ones. */
    struct trial trial = {.entry = entry, .seed = scramble(entry->number)};
    while (trial.begun < LANES)
        run_lane(&(struct lane){&trial, trial.begun++, .holds_left = HOLDS_PER_LANE});
    if (trial.overdue)
        pthread_join(trial.thread, NULL);
}
