/* The threads that share a kernel's FERRY_FOR loops with the runner. No lock is needed. */
#ifndef ASYNC_BACKEND_CPU_TEAM_H
#define ASYNC_BACKEND_CPU_TEAM_H

#include "pool/base/base.h"

#include <ferry/kernel/cpu/team.h>

/* For the variable of the same type in each module. */
extern const struct ferry_team_ team_calls;

/* Helpers start when a loop first needs them, and each calls `enter_thread` first. If one cannot be
 * had, loops only take longer. So they do if the team is NULL, which all of these take. */
struct team *team_create(size_t cores, void (*enter_thread)(void));
void team_destroy(struct team *team);

/* On a runner's thread, before a kernel: its loops may take `threads` threads, that one included.
 * But `copying` of those would take a core from a pipeline's copies, which only a long loop does.
 */
void team_begin(struct team *team, unsigned threads, unsigned copying);

/* After it: whether one of its loops asked for all of the device's cores. */
bool team_took_all(const struct team *team);

#endif
