/* What a queue tells the profiler. async/profile/queue_stats.c implements these. */
#ifndef ASYNC_CORE_PROFILE_HOOKS_H
#define ASYNC_CORE_PROFILE_HOOKS_H

#include "async/core/command.h"

struct profiler;

/* What is kept of one queue. */
struct queue_stats;

/* Both without the lock. The destruction takes NULL. */
ferry_status queue_stats_create(struct profiler *profiler, const char *label,
                                struct queue_stats **stats);
void queue_stats_destroy(struct queue_stats *stats);

/* The queue's oldest work has ended. */
void queue_stats_add(struct queue_stats *stats, const struct command *command,
                     const struct failure *failure);

/* A step has run, and will run again. */
void queue_stats_pause(struct queue_stats *stats, const struct command *command);

#endif
