/* How `host:check` runs a kernel. No lock is needed. */
#ifndef ASYNC_BACKEND_HOST_RACE_CHECK_H
#define ASYNC_BACKEND_HOST_RACE_CHECK_H

#include "async/backend/cpu/ring.h"

/* Installs the hooks for the loops and stores of a module that was built with BUILD_CHECKED. */
ferry_status race_check_attach(uint64_t module);

/* Calls a kernel of such a module. It is the `check` hook of runner_main(). */
void race_check_call(struct ring_entry *entry);

#endif
