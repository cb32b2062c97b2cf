/* The threads that share a kernel's FERRY_FOR loops with the runner. No lock is needed. */
#ifndef ASYNC_BACKEND_CPU_TEAM_H
#define ASYNC_BACKEND_CPU_TEAM_H

#include "pool/base/base.h"

#include <ferry/kernel/cpu/team.h>

/* module_open() copies this into the `ferry_team_` variable of each module. */
extern const struct ferry_team_ team_calls;

/* Helper threads start when a loop first needs them, and each calls `enter_thread` first. If a
 * helper cannot start, loops only take longer. team_create() returns NULL for one core or if memory
 * runs out. Every function here accepts a NULL team, and loops then run on one thread. */
struct team *team_create(size_t cores, void (*enter_thread)(void));
void team_destroy(struct team *team);

/* Call it on a runner's thread before each kernel. The kernel's loops may use `threads` threads,
 * including the runner. `copying` of them would take a core from a pipeline's copies, so only a
 * long loop uses those. */
void team_begin(struct team *team, unsigned threads, unsigned copying);

/* After a kernel, returns whether any of its loops asked for all of the device's cores. */
bool team_took_all(const struct team *team);

#endif
