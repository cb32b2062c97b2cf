/* Starts and stops the event loop and the thread pool, which run while any device is open. Call
 * both functions without the engine lock. */
#ifndef ASYNC_RUNTIME_LIFECYCLE_H
#define ASYNC_RUNTIME_LIFECYCLE_H

#include <ferry.h>

/* The first acquire starts the threads, and the last release stops them. */
ferry_status runtime_acquire(void);
void runtime_release(void);

#endif
