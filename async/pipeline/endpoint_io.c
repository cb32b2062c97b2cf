/* Moving bytes through an end, and waiting for a descriptor. */
#include "async/pipeline/endpoint_io.h"

#include "async/core/host_copy.h"
#include "async/core/scheduler.h"
#include "async/os/system.h"
#include "pool/base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

/* A busy descriptor is ready again sooner than the loop could hand it back, so the step's own
 * thread waits this long before it parks. */
#define LINGER (2 * MILLISECOND)

/* Larger chunks are a GPU's by default, whose link needs the source and the sink copied at once. */
#define BRIEF_CHUNK (2 * MIB)

/* The most that Linux gives an ordinary user, by default. */
#define LARGE_PIPE ((int)MIB)

static void resume(struct watch *watch)
{
    queue_resume(CONTAINER_OF(watch, struct port, watch)->queue);
}

static bool open_relay(int relay[2])
{
    if (pipe2(relay, O_CLOEXEC | O_NONBLOCK) != 0)
        return false;
    relay[0] = fd_lift(relay[0]);
    relay[1] = fd_lift(relay[1]);
    return relay[0] >= 0 && relay[1] >= 0;
}

ferry_status port_create(struct port *port, bool is_sink, ferry_queue *queue)
{
    port->is_sink = is_sink;
    port->queue = queue;
    port->relay[0] = port->relay[1] = -1;
    port->epoll = fd_lift(epoll_create1(EPOLL_CLOEXEC));
    if (port->epoll < 0 || (!is_sink && !open_relay(port->relay)))
        return fail(FERRY_IO, "cannot create a descriptor for the pipeline: %m");
    return watch_open(&port->watch, port->epoll, resume);
}

void port_destroy(struct port *port)
{
    watch_close(&port->watch);
    if (!port->queue)
        return;
    fd_close(&port->epoll);
    fd_close(&port->relay[0]);
    fd_close(&port->relay[1]);
}

bool port_is_live(const struct port *port)
{
    return port->end.kind == END_CALLBACK ||
           (port->end.kind == END_FD && port->end.mode != FD_FILE);
}

bool port_is_byte_stream(const struct port *port)
{
    return port->end.kind == END_FD && (port->end.mode == FD_SPLICE || port->end.mode == FD_SOCKET);
}

enum job_kind port_job_kind(const struct port *port, size_t bytes)
{
    /* Never JOB_BULK, whose few places a stage that blocks would keep. */
    bool brief =
        port->end.kind == END_MEMORY ? bytes <= BRIEF_CHUNK : port->end.kind == END_NOTHING;
    return brief ? JOB_BRIEF : JOB_BLOCKING;
}

/* ---- Descriptors ---- */

static bool is_ready(const struct port *port, uint64_t nanoseconds)
{
    struct pollfd wanted = {.fd = port->end.fd, .events = port->is_sink ? POLLOUT : POLLIN};
    return ppoll(&wanted, 1, &(struct timespec){.tv_nsec = (long)nanoseconds}, NULL) > 0;
}

bool port_is_idle(const struct port *port)
{
    return port->end.kind == END_FD && port->end.mode != FD_FILE && !is_ready(port, 0);
}

/* A chunk passes a smaller pipe in pieces, and the programs at its two ends sleep for each. If the
 * system refuses, the stream is only slower. */
void port_enlarge(struct port *port, size_t chunk_bytes)
{
    if (port->is_enlarged)
        return;
    port->is_enlarged = true;
    int size = port->end.kind == END_FD ? fcntl(port->end.fd, F_GETPIPE_SZ) : -1;
    if (size > 0 && size < LARGE_PIPE && (size_t)size < chunk_bytes)
        fcntl(port->end.fd, F_SETPIPE_SZ, LARGE_PIPE);
}

/* What a ready descriptor takes without blocking. poll() promises a page of a pipe, but an
 * empty one takes its whole size. */
static size_t sure_room(int fd)
{
    int size = fcntl(fd, F_GETPIPE_SZ), queued;
    return size > 0 && ioctl(fd, FIONREAD, &queued) == 0 && queued == 0 ? (size_t)size : PIPE_BUF;
}

/* A writer may put its pipe in packet mode, and the reader cannot tell. A read() that ends inside a
 * packet then discards the rest of it. splice() leaves the rest in the pipe, so this moves just the
 * wanted bytes to a pipe of the port's own, and reads all of that. */
static ssize_t read_pipe(const struct port *port, char *data, size_t bytes)
{
    ssize_t moved = splice(port->end.fd, NULL, port->relay[1], NULL, bytes, SPLICE_F_NONBLOCK);
    for (ssize_t done = 0, count; done < moved; done += count)
        if ((count = read(port->relay[0], data + done, (size_t)(moved - done))) < 0)
            return -1;
    return moved;
}

/* A terminal stops a background job with a signal, but the library's threads block it, and so would
 * get an error. This lets the signal through for a transfer of no bytes, which returns once the job
 * is in the foreground. A handler of the application's must not run on this thread. */
static void wait_for_foreground(const struct port *port)
{
    int number = port->is_sink ? SIGTTOU : SIGTTIN;
    pid_t foreground = tcgetpgrp(port->end.fd);
    struct sigaction action;
    if (foreground <= 0 || foreground == getpgrp() || sigaction(number, NULL, &action) != 0 ||
        action.sa_handler != SIG_DFL)
        return;
    sigset_t one, before;
    sigemptyset(&one);
    sigaddset(&one, number);
    pthread_sigmask(SIG_UNBLOCK, &one, &before);
    char none = 0;
    ssize_t result = port->is_sink ? write(port->end.fd, &none, 0) : read(port->end.fd, &none, 0);
    (void)result; /* the real transfer meets the same error */
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static ssize_t try_fd(struct port *port, char *data, size_t bytes)
{
    int fd = port->end.fd;
    if (port->end.may_stop)
        wait_for_foreground(port);
    if (port->end.mode == FD_SPLICE) {
        ssize_t moved = read_pipe(port, data, bytes);
        if (moved >= 0 || (errno != ENOSYS && errno != EPERM && errno != EINVAL))
            return moved;
        port->end.mode = FD_NOWAIT;
    }
    if (port->end.mode == FD_SOCKET)
        return port->is_sink ? send(fd, data, bytes, MSG_DONTWAIT | MSG_NOSIGNAL)
                             : recv(fd, data, bytes, MSG_DONTWAIT);
    if (port->end.mode == FD_NOWAIT && !system_heeds_rwf_flags())
        port->end.mode = FD_POLLED;
    if (port->end.mode == FD_NOWAIT) {
        struct iovec vector = {data, bytes};
        ssize_t moved = (port->is_sink ? pwritev2 : preadv2)(fd, &vector, 1, -1, RWF_NOWAIT);
        if (moved >= 0 || errno != EOPNOTSUPP)
            return moved;
        port->end.mode = FD_POLLED;
    }
    if (port->end.mode == FD_POLLED) {
        if (!is_ready(port, 0)) {
            errno = EAGAIN;
            return -1;
        }
        if (port->is_sink)
            bytes = min_size(bytes, sure_room(fd));
    }
    return port->is_sink ? write(fd, data, bytes) : read(fd, data, bytes);
}

static ferry_status transfer_fd(struct port *port, char *data, size_t bytes, size_t *moved)
{
    ssize_t result = TEMP_FAILURE_RETRY(try_fd(port, data, bytes));
    if (result < 0 && errno == EAGAIN)
        return FERRY_PENDING;
    if (result == 0 && port->is_sink)
        errno = ENOSPC;
    else if (result >= 0)
        return *moved = (size_t)result, FERRY_OK;
    return fail(FERRY_IO, "cannot %s after %zu bytes: %m",
                port->is_sink ? "write to the sink" : "read from the source",
                (size_t)port->position);
}

ferry_status port_wait(struct port *port, uint64_t deadline)
{
    uint64_t now = clock_now(), left = deadline > now ? deadline - now : 0;
    if (is_ready(port, left < LINGER ? left : LINGER) || left <= LINGER)
        return FERRY_OK;

    struct epoll_event wanted = {.events = port->is_sink ? EPOLLOUT : EPOLLIN};
    if (!port->parked_before && epoll_ctl(port->epoll, EPOLL_CTL_ADD, port->end.fd, &wanted) != 0)
        return fail(FERRY_IO, "cannot wait for descriptor %d: %m", port->end.fd);
    port->parked_before = true;
    engine_lock();
    /* The loop's timer is coarse. Coming back early leaves the rest to the wait above. */
    watch_arm(&port->watch, true, deadline == NEVER ? NEVER : deadline - LINGER);
    engine_unlock();
    return FERRY_PENDING;
}

void port_finish(struct port *port)
{
    if (port->parked_before)
        epoll_ctl(port->epoll, EPOLL_CTL_DEL, port->end.fd, NULL);
    port->parked_before = port->is_enlarged = false;
}

/* ---- The other ends ---- */

static ferry_status transfer_memory(struct port *port, char *data, size_t bytes, size_t *moved)
{
    const struct end *end = &port->end;
    *moved = min_size(bytes, end->size - port->position);
    if (*moved == 0 && port->is_sink)
        return fail(FERRY_OUT_OF_RANGE, "the output is longer than the sink's %zu bytes",
                    (size_t)end->size);
    if (*moved == 0 || end->kind == END_NOTHING || !data)
        return FERRY_OK;

    char *at = end->memory + port->position;
    return copy_bytes((struct mem_ref){.at = port->is_sink ? at : data},
                      (struct mem_ref){.at = port->is_sink ? data : at}, *moved,
                      port->is_sink && is_beyond_caches(end->size));
}

static ferry_status transfer_callback(struct port *port, char *data, size_t bytes, size_t *moved)
{
    const struct end *end = &port->end;
    error_before_callback();
    if (port->is_sink) {
        *moved = bytes;
        return error_after_callback(end->write(data, bytes, end->user), "the sink's callback");
    }
    ferry_status status =
        error_after_callback(end->read(data, bytes, moved, end->user), "the source's callback");
    if (status == FERRY_OK && *moved > bytes)
        return fail(FERRY_OUT_OF_RANGE, "the source's callback gave %zu bytes, with room for %zu",
                    *moved, bytes);
    return status;
}

ferry_status port_transfer(struct port *port, char *data, size_t bytes, size_t *moved)
{
    ferry_status status;
    *moved = 0;
    if (port->end.kind == END_FD)
        status = transfer_fd(port, data, bytes, moved);
    else if (port->end.kind == END_CALLBACK)
        status = transfer_callback(port, data, bytes, moved);
    else
        status = transfer_memory(port, data, bytes, moved);
    if (status != FERRY_OK)
        *moved = 0;
    port->position += *moved;
    return status;
}
