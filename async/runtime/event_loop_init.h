/* Initializes a libuv loop without harming the application's descriptors. */
#ifndef ASYNC_RUNTIME_EVENT_LOOP_INIT_H
#define ASYNC_RUNTIME_EVENT_LOOP_INIT_H

#include <uv.h>

/* Like uv_loop_init(). Only one thread at a time may call it, and no other thread may fork
 * meanwhile. */
int event_loop_init(uv_loop_t *loop);

#endif
