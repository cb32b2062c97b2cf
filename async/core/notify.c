/* Notifying the user that a signal has ended: by a callback on the thread pool, through a file
 * descriptor, or by a callback on the application's own libuv loop. */
#include "async/core/notify.h"

#include "async/core/device.h"
#include "async/os/system.h"
#include "pool/base/error.h"

#include <ferry/uv.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <uv.h>

struct notification {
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

static struct notification *notification_of(struct waiter *waiter)
{
    return CONTAINER_OF(waiter, struct notification, waiter);
}

/* Checks the signal, and allocates a notification that calls `fire`. Called without the engine
 * lock. */
static ferry_status notification_new(ferry_signal signal, void (*fire)(struct waiter *waiter),
                                     struct notification **notification)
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
    if (!(*notification = calloc(1, sizeof **notification)))
        return fail_heap();
    (*notification)->waiter.fire = fire;
    return FERRY_OK;
}

static ferry_status check_callback(void (*callback)(ferry_status status, void *user))
{
    return callback ? FERRY_OK : fail(FERRY_INVALID, "the callback is NULL");
}

/* Releases the engine lock, and calls the user's callback with the signal's result. */
static void unlock_and_call(struct notification *notification)
{
    ferry_status status = failure_report(notification->waiter.failure);
    failure_release(notification->waiter.failure);
    engine_unlock();
    notification->callback(status, notification->user);
}

/* ---- A callback on the thread pool ---- */

static _Thread_local const ferry_device *callback_device;

ferry_status notify_check_wait(const ferry_device *device)
{
    if (device == callback_device)
        return fail(FERRY_BUSY, "a callback of ferry_notify() cannot close its signal's device");
    return FERRY_OK;
}

static void call_on_thread_pool(struct job *job)
{
    struct notification *notification = CONTAINER_OF(job, struct notification, job);
    ferry_device *device = notification->device;
    callback_device = device;
    unlock_and_call(notification);
    callback_device = NULL;
    free(notification);
    engine_lock();
    if (--device->notifications == 0)
        event_set(&device->released);
}

/* If the signal had already ended, there is no device, and ferry_notify() calls the user itself. */
static void submit_callback(struct waiter *waiter)
{
    struct notification *notification = notification_of(waiter);
    if (notification->device)
        thread_pool_submit(&notification->job);
}

ferry_status ferry_notify(ferry_signal signal, void (*callback)(ferry_status status, void *user),
                          void *user)
{
    struct notification *notification;
    ferry_status status = check_callback(callback);
    if (status != FERRY_OK ||
        (status = notification_new(signal, submit_callback, &notification)) != FERRY_OK)
        return status;
    notification->callback = callback;
    notification->user = user;
    notification->job = (struct job){call_on_thread_pool, .kind = JOB_CALLBACK};

    engine_lock();
    struct timeline *pending = signal_pending_on(signal);
    notification->device = pending ? pending->queue->device : NULL;
    signal_notify(signal, &notification->waiter);
    if (pending) {
        notification->device->notifications++;
        engine_unlock();
    } else {
        unlock_and_call(notification);
        free(notification);
    }
    return FERRY_OK;
}

/* ---- A file descriptor ---- */

static void send_status(struct waiter *waiter)
{
    struct notification *notification = notification_of(waiter);
    struct failure *failure = waiter->failure;
    ferry_status status = failure ? failure->status : FERRY_OK;
    send(notification->fd, &status, sizeof status, MSG_NOSIGNAL);
    shutdown(notification->fd, SHUT_WR); /* close() is not enough: a forked child may have it too */
    fd_close(&notification->fd);
    failure_release(failure);
    free(notification);
}

ferry_status ferry_signal_fd(ferry_signal signal, int *fd)
{
    struct notification *notification;
    ferry_status status = check_given(fd, "the place for the descriptor");
    if (status != FERRY_OK ||
        (status = notification_new(signal, send_status, &notification)) != FERRY_OK)
        return status;
    int pair[2];
    if (!fd_pair(SOCK_STREAM | SOCK_NONBLOCK, pair)) {
        status = fail(FERRY_IO, "cannot create a descriptor for the signal: %m");
        free(notification);
        return status;
    }
    *fd = pair[0];
    notification->fd = pair[1];
    engine_lock();
    signal_notify(signal, &notification->waiter);
    engine_unlock();
    return FERRY_OK;
}

/* ---- A callback on the application's loop ---- */

static void wake_loop(struct waiter *waiter)
{
    uv_async_send(&notification_of(waiter)->wake);
}

static void free_notification(uv_handle_t *handle)
{
    free(CONTAINER_OF(handle, struct notification, wake));
}

static void call_on_loop(uv_async_t *wake)
{
    engine_lock(); /* with the lock, wake_loop() has returned, so the handle may be closed */
    uv_close((uv_handle_t *)wake, free_notification);
    unlock_and_call(CONTAINER_OF(wake, struct notification, wake));
}

ferry_status ferry_uv_notify(uv_loop_t *loop, ferry_signal signal,
                             void (*callback)(ferry_status status, void *user), void *user)
{
    struct notification *notification;
    ferry_status status = check_given(loop, "the loop");
    if (status != FERRY_OK || (status = check_callback(callback)) != FERRY_OK ||
        (status = notification_new(signal, wake_loop, &notification)) != FERRY_OK)
        return status;
    int error = uv_async_init(loop, &notification->wake, call_on_loop);
    if (error != 0) {
        free(notification);
        return fail(FERRY_IO, "cannot add a handle to the loop: %s", uv_strerror(error));
    }
    notification->callback = callback;
    notification->user = user;
    engine_lock();
    signal_notify(signal, &notification->waiter);
    engine_unlock();
    return FERRY_OK;
}
