/* Telling of a signal's end: by a callback, a descriptor, or the application's own loop. */
#include "async/core/notify.h"

#include "async/core/device.h"
#include "async/os/system.h"
#include "pool/base/error.h"

#include <ferry/uv.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <uv.h>

struct notice {
    struct waiter waiter;
    void (*callback)(ferry_status status, void *user);
    void *user;
    union {
        struct {
            struct job job;
            ferry_device *device;
        };
        int fd;
        uv_async_t wake;
    };
};

static struct notice *notice_of(struct waiter *waiter)
{
    return CONTAINER_OF(waiter, struct notice, waiter);
}

/* Without the lock. */
static ferry_status notice_new(ferry_signal signal, void (*fire)(struct waiter *waiter),
                               struct notice **notice)
{
    ferry_status status = check_not_forked();
    if (status != FERRY_OK)
        return status;
    engine_lock();
    status = signal_check(signal);
    engine_catch_up();
    engine_unlock();
    if (status != FERRY_OK)
        return status;
    if (!(*notice = calloc(1, sizeof **notice)))
        return fail_heap();
    (*notice)->waiter.fire = fire;
    return FERRY_OK;
}

static ferry_status check_callback(void (*callback)(ferry_status status, void *user))
{
    return callback ? FERRY_OK : fail(FERRY_INVALID, "the callback is NULL");
}

/* Drops the lock, and calls the user. */
static void tell(struct notice *notice)
{
    ferry_status status = failure_report(notice->waiter.failure);
    failure_release(notice->waiter.failure);
    engine_unlock();
    notice->callback(status, notice->user);
}

/* ---- A callback ---- */

static _Thread_local const ferry_device *telling_for;

ferry_status notices_check_wait(const ferry_device *device)
{
    if (device == telling_for)
        return fail(FERRY_BUSY, "a callback of ferry_notify() cannot close its signal's device");
    return FERRY_OK;
}

static void tell_on_thread_pool(struct job *job)
{
    struct notice *notice = CONTAINER_OF(job, struct notice, job);
    ferry_device *device = notice->device;
    telling_for = device;
    tell(notice);
    telling_for = NULL;
    free(notice);
    engine_lock();
    if (--device->notices == 0)
        event_set(&device->released);
}

static void post(struct waiter *waiter)
{
    struct notice *notice = notice_of(waiter);
    if (notice->device)
        thread_pool_submit(&notice->job);
}

ferry_status ferry_notify(ferry_signal signal, void (*callback)(ferry_status status, void *user),
                          void *user)
{
    struct notice *notice;
    ferry_status status = check_callback(callback);
    if (status != FERRY_OK || (status = notice_new(signal, post, &notice)) != FERRY_OK)
        return status;
    notice->callback = callback;
    notice->user = user;
    notice->job = (struct job){tell_on_thread_pool, .kind = JOB_CALLBACK};

    engine_lock();
    struct timeline *pending = signal_pending_on(signal);
    notice->device = pending ? pending->queue->device : NULL;
    signal_notify(signal, &notice->waiter);
    if (pending) {
        notice->device->notices++;
        engine_unlock();
    } else {
        tell(notice);
        free(notice);
    }
    return FERRY_OK;
}

/* ---- A descriptor ---- */

static void send_status(struct waiter *waiter)
{
    struct notice *notice = notice_of(waiter);
    struct failure *failure = waiter->failure;
    ferry_status status = failure ? failure->status : FERRY_OK;
    send(notice->fd, &status, sizeof status, MSG_NOSIGNAL);
    shutdown(notice->fd, SHUT_WR); /* a forked child may hold this end too */
    fd_close(&notice->fd);
    failure_release(failure);
    free(notice);
}

ferry_status ferry_signal_fd(ferry_signal signal, int *fd)
{
    struct notice *notice;
    ferry_status status = check_given(fd, "the place for the descriptor");
    if (status != FERRY_OK || (status = notice_new(signal, send_status, &notice)) != FERRY_OK)
        return status;
    int pair[2];
    if (!fd_pair(SOCK_STREAM | SOCK_NONBLOCK, pair)) {
        status = fail(FERRY_IO, "cannot create a descriptor for the signal: %m");
        free(notice);
        return status;
    }
    *fd = pair[0];
    notice->fd = pair[1];
    engine_lock();
    signal_notify(signal, &notice->waiter);
    engine_unlock();
    return FERRY_OK;
}

/* ---- The application's loop ---- */

static void wake_loop(struct waiter *waiter)
{
    uv_async_send(&notice_of(waiter)->wake);
}

static void free_notice(uv_handle_t *handle)
{
    free(CONTAINER_OF(handle, struct notice, wake));
}

static void tell_on_loop(uv_async_t *wake)
{
    engine_lock(); /* wake_loop() has returned, so the handle may be closed */
    uv_close((uv_handle_t *)wake, free_notice);
    tell(CONTAINER_OF(wake, struct notice, wake));
}

ferry_status ferry_uv_notify(uv_loop_t *loop, ferry_signal signal,
                             void (*callback)(ferry_status status, void *user), void *user)
{
    struct notice *notice;
    ferry_status status = check_given(loop, "the loop");
    if (status != FERRY_OK || (status = check_callback(callback)) != FERRY_OK ||
        (status = notice_new(signal, wake_loop, &notice)) != FERRY_OK)
        return status;
    int error = uv_async_init(loop, &notice->wake, tell_on_loop);
    if (error != 0) {
        free(notice);
        return fail(FERRY_IO, "cannot add a handle to the loop: %s", uv_strerror(error));
    }
    notice->callback = callback;
    notice->user = user;
    engine_lock();
    signal_notify(signal, &notice->waiter);
    engine_unlock();
    return FERRY_OK;
}
