/* FERRY_DEBUG's check of the redzones around a launch's memory. */
#ifndef ASYNC_OPS_REDZONE_CHECK_H
#define ASYNC_OPS_REDZONE_CHECK_H

#include "async/ops/launch.h"

/* Adds a step that fails if a canary of the launch's memory has changed, before it `has_run` or
 * after. */
void redzone_add_check(struct submission *submission, const struct launch *launch, bool has_run);

/* With the lock. Whether a COMMAND_TASK is such an inspection, for a launch of that kernel. */
bool redzone_checks_kernel(const struct command *step, const ferry_kernel *kernel);

#endif
