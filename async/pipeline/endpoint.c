/* The public functions that make sources and sinks, and the checks on them when a run begins. */
#include "async/pipeline/endpoint_io.h"
#include "pool/base/error.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

_Static_assert(sizeof(struct endpoint) <= sizeof(ferry_source),
               "an endpoint must fit in a ferry_source");

static ferry_source as_source(struct endpoint endpoint)
{
    ferry_source source = {{0}};
    memcpy(&source, &endpoint, sizeof endpoint);
    return source;
}

static ferry_sink as_sink(struct endpoint endpoint)
{
    ferry_sink sink = {{0}};
    memcpy(&sink, &endpoint, sizeof endpoint);
    return sink;
}

ferry_source ferry_from_memory(const void *host, size_t bytes)
{
    return as_source((struct endpoint){ENDPOINT_MEMORY, .memory = (char *)host, .size = bytes});
}

ferry_source ferry_from_fd(int fd)
{
    return as_source((struct endpoint){ENDPOINT_FD, .fd = fd});
}

ferry_source ferry_from_callback(ferry_status (*read)(void *, size_t, size_t *, void *), void *user)
{
    return as_source((struct endpoint){ENDPOINT_CALLBACK, .read = read, .user = user});
}

ferry_source ferry_from_nothing(uint64_t items)
{
    return as_source((struct endpoint){ENDPOINT_NOTHING, .size = items});
}

ferry_sink ferry_to_memory(void *host, size_t capacity)
{
    return as_sink((struct endpoint){ENDPOINT_MEMORY, .memory = host, .size = capacity});
}

ferry_sink ferry_to_fd(int fd)
{
    return as_sink((struct endpoint){ENDPOINT_FD, .fd = fd});
}

ferry_sink ferry_to_callback(ferry_status (*write)(const void *, size_t, void *), void *user)
{
    return as_sink((struct endpoint){ENDPOINT_CALLBACK, .write = write, .user = user});
}

ferry_sink ferry_to_nothing(void)
{
    return as_sink((struct endpoint){ENDPOINT_NOTHING, .size = UINT64_MAX});
}

/* Whether the calling thread would be stopped if it used this descriptor from the background. */
static bool may_stop(int fd, bool is_sink)
{
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    return !sigismember(&blocked, is_sink ? SIGTTOU : SIGTTIN) && isatty(fd);
}

static ferry_status open_fd(struct endpoint *endpoint, bool is_sink)
{
    struct stat file;
    int flags = fcntl(endpoint->fd, F_GETFL);
    if (flags < 0 || fstat(endpoint->fd, &file) != 0)
        return fail(FERRY_INVALID, "descriptor %d is not open", endpoint->fd);
    if ((flags & O_ACCMODE) == (is_sink ? O_RDONLY : O_WRONLY))
        return fail(FERRY_INVALID, "descriptor %d is not open for %s", endpoint->fd,
                    is_sink ? "writing" : "reading");
    int type = SOCK_STREAM;
    if (!is_sink &&
        getsockopt(endpoint->fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) == 0 &&
        type != SOCK_STREAM)
        return fail(FERRY_UNSUPPORTED,
                    "descriptor %d is a socket of messages, and one that passed a "
                    "chunk's end would be cut short; read it in a callback",
                    endpoint->fd);
    if (S_ISSOCK(file.st_mode))
        endpoint->mode = FD_SOCKET;
    else if (S_ISFIFO(file.st_mode) && !is_sink)
        endpoint->mode = FD_SPLICE;
    else
        endpoint->mode = S_ISFIFO(file.st_mode) || S_ISCHR(file.st_mode) ? FD_NOWAIT : FD_FILE;
    endpoint->may_stop = S_ISCHR(file.st_mode) && may_stop(endpoint->fd, is_sink);
    return FERRY_OK;
}

static ferry_status check_endpoint(struct endpoint *endpoint, bool is_sink)
{
    switch (endpoint->kind) {
    case ENDPOINT_MEMORY:
        return check_host_range(endpoint->memory, endpoint->size);
    case ENDPOINT_FD:
        return open_fd(endpoint, is_sink);
    case ENDPOINT_CALLBACK:
        return endpoint->read ? FERRY_OK : fail(FERRY_INVALID, "the callback is NULL");
    case ENDPOINT_NOTHING:
        return FERRY_OK;
    }
    return fail(FERRY_INVALID, "it was not made by one of ferry's functions");
}

static ferry_status check_same_memory(const struct endpoint *from, const struct endpoint *to,
                                      bool grows)
{
    if (endpoints_overlap(from, to) && (from->memory != to->memory || grows))
        return fail(FERRY_INVALID,
                    "the source (%zu bytes at %p) and the sink (%zu bytes at %p) overlap; they "
                    "may only if they start together and the sink's items are no larger",
                    (size_t)from->size, (void *)from->memory, (size_t)to->size, (void *)to->memory);
    return FERRY_OK;
}

/* Whether two descriptors of a file come from one open(), and so share a file position. Such
 * descriptors share their flags too, so this toggles O_NONBLOCK, which has no effect on a file, on
 * one and looks at the other. kcmp() would tell directly, but containers refuse it. */
static bool share_position(int a, int b)
{
    int flags = fcntl(a, F_GETFL);
    if (a == b || flags != fcntl(b, F_GETFL) || (flags & O_ACCMODE) != O_RDWR)
        return a == b;
    fcntl(a, F_SETFL, flags ^ O_NONBLOCK);
    bool is_shared = fcntl(b, F_GETFL) != flags;
    fcntl(a, F_SETFL, flags);
    return is_shared;
}

/* Refuses a source and a sink that are the same pipe, or the same file unless it can safely be
 * overwritten in place. A socket or a terminal carries one stream each way, so it may be both
 * endpoints. */
static ferry_status check_same_file(struct endpoint *from, struct endpoint *to, bool grows)
{
    struct stat in, out;
    if (fstat(from->fd, &in) != 0 || fstat(to->fd, &out) != 0 || in.st_dev != out.st_dev ||
        in.st_ino != out.st_ino)
        return FERRY_OK;
    if (S_ISFIFO(in.st_mode))
        return fail(FERRY_INVALID, "the source and the sink are the same pipe, so the run would "
                                   "read its own output; give the sink another pipe");
    if (!S_ISREG(in.st_mode) && !S_ISBLK(in.st_mode))
        return FERRY_OK;

    from->offset = (uint64_t)lseek(from->fd, 0, SEEK_CUR);
    to->offset = (uint64_t)lseek(to->fd, 0, SEEK_CUR);
    const char *problem = NULL;
    if (share_position(from->fd, to->fd))
        problem = "they share one position in it";
    else if (fcntl(to->fd, F_GETFL) & O_APPEND)
        problem = "the sink appends to it";
    else if (to->offset > from->offset)
        problem = "the sink starts after the source";
    else if (grows)
        problem = "the sink's items are larger";
    if (problem)
        return fail(FERRY_INVALID,
                    "the source and the sink are the same file, and %s, so the output would mix "
                    "with the input; write to another file, or open this one twice and overwrite "
                    "it from where the source starts",
                    problem);
    from->is_in_place = to->is_in_place = true;
    return FERRY_OK;
}

ferry_status endpoints_open(const ferry_source *source, const ferry_sink *sink,
                            const ferry_pipeline_options *options, struct endpoint *from,
                            struct endpoint *to)
{
    memcpy(from, source, sizeof *from);
    memcpy(to, sink, sizeof *to);
    ferry_status status = check_endpoint(from, false);
    if (status != FERRY_OK)
        return fail(status, "the source: %s", ferry_error());
    if ((status = check_endpoint(to, true)) != FERRY_OK)
        return fail(status, "the sink: %s", ferry_error());
    if (from->kind == ENDPOINT_NOTHING &&
        __builtin_mul_overflow(from->size, options->item_bytes, &from->size))
        from->size = UINT64_MAX;

    bool grows = options->out_item_bytes > options->item_bytes;
    return from->kind == ENDPOINT_FD && to->kind == ENDPOINT_FD
               ? check_same_file(from, to, grows)
               : check_same_memory(from, to, grows);
}
