/* The calls from a queue to the profiler. async/profile/queue_stats.c implements them. */
#ifndef ASYNC_CORE_PROFILE_HOOKS_H
#define ASYNC_CORE_PROFILE_HOOKS_H

#include "async/core/command.h"

struct profiler;

/* What the profiler records about one queue. */
struct queue_stats;

/* Both are called without the engine lock. queue_stats_destroy() accepts NULL, and must be called
 * even if the creation fails. */
ferry_status queue_stats_create(struct profiler *profiler, const char *label,
                                struct queue_stats **stats);
void queue_stats_destroy(struct queue_stats *stats);

/* Records the queue's oldest command, which has ended. Needs the engine lock. */
void queue_stats_add(struct queue_stats *stats, const struct command *command,
                     const struct failure *failure);

/* Records one run of a task that has parked, and will run again. Needs the engine lock. */
void queue_stats_pause(struct queue_stats *stats, const struct command *command);

#endif
