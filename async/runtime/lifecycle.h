/* The loop and the crew run while any device is open. Both calls are made without the lock. */
#ifndef ASYNC_RUNTIME_LIFECYCLE_H
#define ASYNC_RUNTIME_LIFECYCLE_H

#include <ferry.h>

ferry_status runtime_acquire(void);
void runtime_release(void);

#endif
