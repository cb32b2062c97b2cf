/* FERRY_DEBUG's check of the redzones around a launch's memory. */
#ifndef ASYNC_OPS_REDZONE_CHECK_H
#define ASYNC_OPS_REDZONE_CHECK_H

#include "async/ops/launch.h"

/* Adds a task that fails if a redzone of the launch's memory has changed. `has_run` says whether
 * the task comes after the kernel or before it. */
void redzone_add_check(struct submission *submission, const struct launch *launch, bool has_run);

/* Returns whether a COMMAND_TASK is such a check, for a launch of this kernel. Needs the engine
 * lock. */
bool redzone_checks_kernel(const struct command *task, const ferry_kernel *kernel);

#endif
