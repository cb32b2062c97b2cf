/* How `host:check` runs a kernel. No lock is needed. */
#ifndef ASYNC_BACKEND_HOST_RACE_CHECK_H
#define ASYNC_BACKEND_HOST_RACE_CHECK_H

#include "async/backend/cpu/ring.h"

/* Takes charge of the loops and stores of a module that was built with BUILD_CHECKED. */
ferry_status check_attach(uint64_t module);

/* Calls a kernel of such a module, for runner_main(). */
void check_call(struct ring_entry *entry);

#endif
