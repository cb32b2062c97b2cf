/* Waiting for a signal, and refusing a wait that would deadlock. The functions need the engine
 * lock, unless they say otherwise. */
#ifndef ASYNC_CORE_WAIT_H
#define ASYNC_CORE_WAIT_H

#include "async/core/queue.h"
#include "pool/pool.h"

/* Waits for the signal, with the engine lock released meanwhile. Returns false if the deadline came
 * first. Otherwise `*failure`, if wanted, is the signal's result, for the caller to release. */
bool signal_await(ferry_signal signal, uint64_t deadline, struct failure **failure);

/* Returns whether a signal that has ended has failed. A result that is too old to be known does not
 * count as a failure. Called without the engine lock. */
bool signal_has_failed(ferry_signal ended);

/* Return FERRY_BUSY if the calling thread is in a callback, and the signal or the queue cannot end
 * before that callback has returned. */
ferry_status signal_check_wait(ferry_signal signal);
ferry_status queue_check_wait(ferry_queue *queue);

/* The same check, for all commands that use a pool's buffers. Called without the engine lock: it
 * takes the pool's lock, and the engine lock inside that. */
ferry_status pool_check_wait(ferry_pool *pool);

/* The functions through which a pool tests and awaits signals, uses threads, and zeroes buffers. */
extern const struct pool_runtime runtime_for_pools;

#endif
