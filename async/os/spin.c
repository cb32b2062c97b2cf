/* Adaptive spinning, used both by the library's threads and by the worker process. */
#include "async/os/spin.h"

#include "async/os/system.h"

#include <sched.h>

#define MIN_SPIN (4 * MICROSECOND)
#define MAX_SPIN (256 * MICROSECOND)
#define YIELD_EVERY (48 * MICROSECOND)

/* A yield that takes this long gave a whole time slice to a busy thread. A sleeping thread would
 * have been woken ahead of that thread. So after such a yield, the core counts as contended for a
 * while, and the thread sleeps instead of yielding. */
#define SLOW_YIELD (700 * MICROSECOND)
#define CONTENDED_FOR (20 * MILLISECOND)

/* Short time slices are kept for this much longer, as the busy thread is likely still there. */
#define KEEP_SHORT_SLICES (50 * MILLISECOND)

static _Thread_local uint64_t spin_limit = MAX_SPIN;
static _Thread_local uint64_t contended_until;
static _Thread_local bool is_library_thread, has_short_slices;

static void cpu_relax(void)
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
        cpu_relax();
}

void spin_mark_library_thread(void)
{
    is_library_thread = true;
}

/* Short time slices suit a thread that sleeps among busy threads. But a yield gives up only one
 * slice, so with short slices it takes dozens of yields to hand the core to a thread that has
 * normal ones. */
static void set_short_slices(bool wanted)
{
    if (is_library_thread && wanted != has_short_slices)
        thread_set_short_time_slices(wanted);
    has_short_slices = wanted;
}

bool spin_again(struct spin *spin)
{
    /* Reading the clock costs more than an iteration, so the shortest waits never read it. */
    if (!spin->shares_core && ++spin->iterations % 16 != 0) {
        cpu_relax();
        return true;
    }
    spin->now = clock_now();
    if (spin->start == 0)
        spin->start = spin->now;

    uint64_t spent = spin->now - spin->start;
    bool contended = spin->now < contended_until;
    if (spent >= (contended || spin->briefly ? MIN_SPIN : spin_limit))
        return false;
    if (!spin->shares_core && spent < (spin->yields + 1) * YIELD_EVERY)
        return true;
    if (contended)
        return false;

    if (spin->now > contended_until + KEEP_SHORT_SLICES)
        set_short_slices(false);
    sched_yield();
    spin->yields++;
    uint64_t yield_time = clock_now() - spin->now;
    spin->shares_core |= yield_time > MIN_SPIN; /* another thread ran on this core */
    if (yield_time > SLOW_YIELD) {
        contended_until = spin->now + CONTENDED_FOR;
        set_short_slices(true);
    }
    return true;
}

void spin_end(struct spin *spin)
{
    if (spin->start != 0) {
        if (clock_now() - spin->start > 2 * MAX_SPIN)
            spin_limit = spin_limit > MIN_SPIN ? spin_limit / 2 : MIN_SPIN;
        else
            spin_limit = spin_limit < MAX_SPIN ? spin_limit * 2 : MAX_SPIN;
    }
    *spin = (struct spin){0};
}
