/** @defgroup ferry_uv Signals on a libuv loop
 * @details
 * `<ferry/uv.h>` delivers signals on the application's own event loop. The loop must be a
 * `uv_loop_t` from the same shared libuv that ferry is linked to. */
#ifndef FERRY_UV_H
#define FERRY_UV_H

#include <ferry.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

struct uv_loop_s;

/** Arranges for a function to be called on a libuv loop when a signal fires. Call this on the
 * loop's thread. `callback` runs once, with the work's status and with ferry_error() set, and never
 * before this call returns. Until then, a libuv handle keeps the loop alive. Only ferry may close
 * that handle, so to stop the loop sooner, cancel the work. The device may be closed before the
 * callback or inside it.
 * @ingroup ferry_uv */
ferry_status ferry_uv_notify(struct uv_loop_s *loop, ferry_signal signal,
                             void (*callback)(ferry_status status, void *user), void *user);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif
#endif
