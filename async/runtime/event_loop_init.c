/* Protects the application's descriptors from libuv.
 *
 * With the first loop of a process, libuv creates a pipe that it uses as a lock for signals, and
 * there is no way to release that pipe. libuv closes the pipe's two descriptor numbers at exit, and
 * in each forked child, where it then creates a new pipe. But a daemon closes all the descriptors
 * that it inherits, so by then those numbers may belong to the daemon's own files. If ferry created
 * the first loop, the code here keeps such files open.
 */
#include "async/runtime/event_loop_init.h"

#include "async/os/system.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* The most descriptors that uv_loop_init() has open by the time it has created the pipe. */
#define LOOP_FDS 5

enum { PIPE_ENDS = 2, LOWEST_FDS = STDERR_FILENO + 1 + LOOP_FDS };

static struct {
    bool is_known;
    int fds[PIPE_ENDS];
    dev_t device;
    ino_t inode;
} lock_pipe;

/* ---- The descriptor numbers that libuv will take ---- */

/* Finds the lowest free descriptor numbers. Keeps open any that belong to the standard streams,
 * because libuv aborts when it closes one of those. Returns 0, or an errno value if too few numbers
 * are free, in which case libuv would also abort. */
static int reserve_lowest(int fds[LOWEST_FDS])
{
    int error = 0;
    for (size_t i = 0; i < LOWEST_FDS; i++)
        if ((fds[i] = open("/", O_PATH | O_CLOEXEC)) < 0)
            error = errno;
    for (size_t i = 0; i < LOWEST_FDS; i++)
        if (fds[i] > STDERR_FILENO)
            close(fds[i]);
    return error;
}

static void release_lowest(const int fds[LOWEST_FDS])
{
    for (size_t i = 0; i < LOWEST_FDS; i++)
        if (fds[i] >= 0 && fds[i] <= STDERR_FILENO)
            close(fds[i]);
}

/* Looks for the lock pipe among descriptors that libuv may just have opened. A loop's own pipe is
 * told apart by being non-blocking. */
static void find_lock_pipe(const int *fds, size_t count)
{
    size_t found = 0;
    for (size_t i = 0; i < count && found < PIPE_ENDS; i++) {
        struct stat file;
        if (fstat(fds[i], &file) != 0 || !S_ISFIFO(file.st_mode) ||
            fcntl(fds[i], F_GETFL) & O_NONBLOCK ||
            (found > 0 && (file.st_ino != lock_pipe.inode || fds[i] == lock_pipe.fds[0])))
            continue;
        lock_pipe.fds[found++] = fds[i];
        lock_pipe.device = file.st_dev;
        lock_pipe.inode = file.st_ino;
    }
    lock_pipe.is_known = found == PIPE_ENDS;
}

/* ---- The application's files that have the pipe's numbers ---- */

struct saved_fd {
    int number, flags;
    int copy; /* -1 if the number still belongs to the pipe, or is free */
};

static void save_files(struct saved_fd saved[PIPE_ENDS])
{
    int above = (lock_pipe.fds[0] > lock_pipe.fds[1] ? lock_pipe.fds[0] : lock_pipe.fds[1]) + 1;
    for (size_t i = 0; i < PIPE_ENDS; i++) {
        int fd = lock_pipe.fds[i];
        struct stat file;
        bool is_taken = fstat(fd, &file) == 0 &&
                        (file.st_dev != lock_pipe.device || file.st_ino != lock_pipe.inode);
        saved[i] = (struct saved_fd){fd, fcntl(fd, F_GETFD) & FD_CLOEXEC ? O_CLOEXEC : 0,
                                     is_taken ? fcntl(fd, F_DUPFD_CLOEXEC, above) : -1};
    }
}

static void restore_files(struct saved_fd saved[PIPE_ENDS])
{
    for (size_t i = 0; i < PIPE_ENDS; i++) {
        if (saved[i].copy >= 0)
            dup3(saved[i].copy, saved[i].number, saved[i].flags);
        fd_close(&saved[i].copy);
    }
}

/* ---- Forks and the exit ---- */

static struct {
    struct saved_fd saved[PIPE_ENDS];
    int candidates[LOWEST_FDS + PIPE_ENDS]; /* for the child's new pipe */
} child;

static void before_libuv_in_child(void)
{
    if (!lock_pipe.is_known)
        return;
    save_files(child.saved);
    reserve_lowest(child.candidates);
    for (size_t i = 0; i < PIPE_ENDS; i++)
        child.candidates[LOWEST_FDS + i] = lock_pipe.fds[i];
}

static void after_libuv_in_child(void)
{
    if (!lock_pipe.is_known)
        return;
    find_lock_pipe(child.candidates, COUNT_OF(child.candidates));
    release_lowest(child.candidates);
    restore_files(child.saved);
}

/* Runs before libuv's destructor. That destructor is uv_library_shutdown(), which acts only on its
 * first call, so calling it here, with the files saved, makes the later call harmless. */
__attribute__((destructor)) static void before_libuv_at_exit(void)
{
    if (!lock_pipe.is_known)
        return;
    struct saved_fd saved[PIPE_ENDS];
    save_files(saved);
    if (saved[0].copy >= 0 || saved[1].copy >= 0)
        uv_library_shutdown();
    restore_files(saved);
}

/* Calls uv_loop_init(), and the first time registers one fork handler before it and one after.
 * libuv registers its own handler when it creates the pipe, and a child runs the handlers in the
 * order of registration. */
static int init_between_handlers(uv_loop_t *loop, const int lowest[LOWEST_FDS])
{
    static bool is_done;
    if (is_done)
        return uv_loop_init(loop);

    static bool has_first_handler;
    if (!has_first_handler && pthread_atfork(NULL, NULL, before_libuv_in_child) != 0)
        return UV_ENOMEM;
    has_first_handler = true;
    int error = uv_loop_init(loop);
    find_lock_pipe(lowest, LOWEST_FDS);
    if (lock_pipe.is_known && pthread_atfork(NULL, NULL, after_libuv_in_child) != 0)
        lock_pipe.is_known = false;
    is_done = error == 0 || lock_pipe.is_known;
    return error;
}

int event_loop_init(uv_loop_t *loop)
{
    int lowest[LOWEST_FDS];
    int error = -reserve_lowest(lowest);
    if (error == 0 && (error = init_between_handlers(loop, lowest)) != 0 &&
        uv_backend_fd(loop) > STDERR_FILENO)
        close(uv_backend_fd(loop)); /* libuv 1.44 leaves it open */
    release_lowest(lowest);
    return error;
}
