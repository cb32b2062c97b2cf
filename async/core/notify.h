/* What closing a device needs to know of ferry_notify(). */
#ifndef ASYNC_CORE_NOTIFY_H
#define ASYNC_CORE_NOTIFY_H

#include <ferry.h>

/* FERRY_BUSY if this thread is in a callback that the close would wait for. */
ferry_status notices_check_wait(const ferry_device *device);

#endif
