/* Keeps a driver away from the application's signals. PoCL installs handlers when devices are
 * listed and when a program is built, Open MPI when it starts, and both start threads. */
#ifndef ASYNC_OS_SIGNAL_GUARD_H
#define ASYNC_OS_SIGNAL_GUARD_H

#include <fenv.h>
#include <signal.h>

struct signal_guard {
    sigset_t mask;
    stack_t stack;
    fenv_t arithmetic;
};

/* A thread that starts between the two takes none of the process's signals. After the second, the
 * handlers are as before the first, and so are this thread's mask, signal stack and floating-point
 * modes. */
void signal_guard_begin(struct signal_guard *guard);
void signal_guard_end(const struct signal_guard *guard);

#endif
