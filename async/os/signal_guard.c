/* Saves and restores signal handlers around calls into a driver. */
#include "async/os/signal_guard.h"

#include "pool/base/base.h"

#include <pthread.h>

/* When guards on several threads overlap, all use the handlers that the first one saved. A later
 * guard might otherwise save PoCL's handlers. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static size_t active_guards;
static struct sigaction saved[NSIG];

void signal_guard_begin(struct signal_guard *guard)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT};
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &guard->mask);
    sigaltstack(NULL, &guard->stack);
    fegetenv(&guard->floating_point);

    pthread_mutex_lock(&lock);
    if (active_guards++ == 0)
        for (int number = 1; number < NSIG; number++)
            sigaction(number, NULL, &saved[number]);
    pthread_mutex_unlock(&lock);
}

void signal_guard_end(const struct signal_guard *guard)
{
    pthread_mutex_lock(&lock);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction now;
        if (sigaction(number, NULL, &now) == 0 && now.sa_handler != saved[number].sa_handler)
            sigaction(number, &saved[number], NULL);
    }
    active_guards--;
    pthread_mutex_unlock(&lock);

    fesetenv(&guard->floating_point);
    sigaltstack(&guard->stack, NULL);
    pthread_sigmask(SIG_SETMASK, &guard->mask, NULL);
}
