/* Waiting for a signal, and refusing a wait that could never end. */
#ifndef ASYNC_CORE_WAIT_H
#define ASYNC_CORE_WAIT_H

#include "async/core/queue.h"
#include "pool/pool.h"

/* Drops the lock meanwhile. False if the deadline came first; otherwise `*failure`, if wanted,
 * is the result, for the caller to drop. */
bool signal_await(ferry_signal signal, uint64_t deadline, struct failure **failure);

/* Without the lock. A result that is no longer known was no recent failure. */
bool signal_has_failed(ferry_signal ended);

/* FERRY_BUSY if the work cannot end before the callback that this thread is in has returned. */
ferry_status signal_check_wait(ferry_signal signal);
ferry_status queue_check_wait(ferry_queue *queue);

/* Without the lock. The same for all work on a pool's buffers. */
ferry_status pool_check_wait(ferry_pool *pool);

/* What a pool is handed. */
extern const struct pool_runtime runtime_for_pools;

#endif
