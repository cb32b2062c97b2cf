/* The check that ferry_close() makes for callbacks of ferry_notify(). */
#ifndef ASYNC_CORE_NOTIFY_H
#define ASYNC_CORE_NOTIFY_H

#include <ferry.h>

/* Returns FERRY_BUSY if the calling thread is in a callback that closing `device` would wait for.
 * Needs no lock. */
ferry_status notify_check_wait(const ferry_device *device);

#endif
