/* Adaptive spinning, for the library's threads and the worker alike. */
#include "async/os/spin.h"

#include "async/os/system.h"

#include <sched.h>

#define LEAST_SPIN (4 * MICROSECOND)
#define MOST_SPIN (256 * MICROSECOND)
#define YIELD_EVERY (48 * MICROSECOND)

/* A yield that takes this long gave a whole time slice to a busy thread. A sleeper would have
 * been woken ahead of that thread, so sleep for a while instead of yielding. */
#define SLOW_YIELD (700 * MICROSECOND)
#define CROWDED_FOR (20 * MILLISECOND)
#define STILL_WARY (50 * MILLISECOND) /* after that, as the busy thread is likely still there */

static _Thread_local uint64_t patience = MOST_SPIN;
static _Thread_local uint64_t crowded_until;
static _Thread_local bool is_own, has_short_turns;

static void relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

void spin_for(uint64_t nanoseconds)
{
    for (uint64_t end = clock_now() + nanoseconds; clock_now() < end;)
        relax();
}

void spin_own_thread(void)
{
    is_own = true;
}

/* Short turns suit a thread that sleeps among busy ones. But a yield gives up only one turn, so
 * with them it takes dozens to hand the core to a thread that has the usual ones. */
static void set_short_turns(bool wanted)
{
    if (is_own && wanted != has_short_turns)
        thread_take_short_turns(wanted);
    has_short_turns = wanted;
}

bool spin_again(struct spin *spin)
{
    /* The clock costs more than a turn, and the shortest waits never read it. */
    if (!spin->shares_core && ++spin->turns % 16 != 0) {
        relax();
        return true;
    }
    spin->now = clock_now();
    if (spin->start == 0)
        spin->start = spin->now;

    uint64_t spent = spin->now - spin->start;
    bool crowded = spin->now < crowded_until;
    if (spent >= (crowded || spin->briefly ? LEAST_SPIN : patience))
        return false;
    if (!spin->shares_core && spent < (spin->yields + 1) * YIELD_EVERY)
        return true;
    if (crowded)
        return false;

    if (spin->now > crowded_until + STILL_WARY)
        set_short_turns(false);
    sched_yield();
    spin->yields++;
    uint64_t away = clock_now() - spin->now;
    spin->shares_core |= away > LEAST_SPIN; /* another thread did want the core */
    if (away > SLOW_YIELD) {
        crowded_until = spin->now + CROWDED_FOR;
        set_short_turns(true);
    }
    return true;
}

void spin_end(struct spin *spin)
{
    if (spin->start != 0) {
        if (clock_now() - spin->start > 2 * MOST_SPIN)
            patience = patience > LEAST_SPIN ? patience / 2 : LEAST_SPIN;
        else
            patience = patience < MOST_SPIN ? patience * 2 : MOST_SPIN;
    }
    *spin = (struct spin){0};
}
