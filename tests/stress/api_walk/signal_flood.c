/* Floods this process with signals from a timer. */
#include "signal_flood.h"

#include <signal.h>
#include <stdatomic.h>
#include <time.h>

static timer_t timer;
static bool started;
static atomic_ulong handled;

static void count(int number)
{
    (void)number;
    atomic_fetch_add_explicit(&handled, 1, memory_order_relaxed);
}

bool signal_flood_start(long per_second)
{
    struct timespec period = {.tv_nsec = 1000000000 / per_second};
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1};
    started = sigaction(SIGUSR1, &(struct sigaction){.sa_handler = count}, NULL) == 0 &&
              timer_create(CLOCK_MONOTONIC, &event, &timer) == 0;
    return started && timer_settime(timer, 0, &(struct itimerspec){period, period}, NULL) == 0;
}

unsigned long signal_flood_stop(void)
{
    if (started)
        timer_delete(timer);
    started = false;
    return handled;
}
