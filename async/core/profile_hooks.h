/* What a queue tells the profiler. async/profile/queue_stats.c implements these. */
#ifndef ASYNC_CORE_PROFILE_HOOKS_H
#define ASYNC_CORE_PROFILE_HOOKS_H

#include "async/core/command.h"

struct observer;

/* What is kept of one queue. */
struct track;

/* Both without the lock. The destruction takes NULL. */
ferry_status track_create(struct observer *observer, const char *label, struct track **track);
void track_destroy(struct track *track);

/* The queue's oldest work has ended. */
void track_work(struct track *track, const struct work *work, const struct cause *cause);

/* A step has run, and will run again. */
void track_pause(struct track *track, const struct work *work);

#endif
