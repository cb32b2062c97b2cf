/* Threads, descriptors and child processes that stay out of the application's way. */
#ifndef ASYNC_OS_SYSTEM_H
#define ASYNC_OS_SYSTEM_H

#include "pool/base/base.h"

#include <pthread.h>
#include <sched.h>
#include <sys/types.h>

/* Starts a thread that takes none of the process's signals. A write to a closed pipe there is
 * only EPIPE. Returns 0 or an errno value. */
int thread_start(pthread_t *thread, const char *name, void *(*main)(void *), void *argument);

/* The same, for code that may count on as much stack as a main thread has. */
int thread_start_with_main_stack(pthread_t *thread, const char *name, void *(*main)(void *),
                                 void *argument);

/* Moves the calling thread to another of the cores that it may use, if it is on this one. It is
 * free to come back. */
void thread_leave_core(int core);

/* The cores that a thread may run on. It has room for as many as Linux supports. */
struct affinity {
    cpu_set_t set[8];
};

/* The calling thread's. */
bool affinity_get(struct affinity *affinity);
void affinity_set(const struct affinity *affinity);
bool affinity_has(const struct affinity *affinity, int core);

/* Confines the calling thread to one core. */
void thread_bind(int core);

/* Whether the calling thread, when it wakes, leaves the core to the one that is running there.
 * Threads that it starts inherit this, as they do its affinity. */
void thread_wake_quietly(bool wanted);

/* Sleeps while `*word` is `value`, but may return early. The word may be shared between processes.
 */
void futex_wait(_Atomic uint32_t *word, uint32_t value);
void futex_wake(_Atomic uint32_t *word);

/* Asks for short turns on a core, or for the usual ones again. With short ones a thread that wakes
 * need not wait until a busy one has finished its turn. Its share of the cores stays the same,
 * and the threads and programs that it starts have the usual turns. */
void thread_take_short_turns(bool wanted);

/* Moves a new descriptor above 2, where an application that closed its standard streams cannot
 * write to it by mistake. -1 passes through, with its errno. */
int fd_lift(int fd);

/* Closes `*fd` unless it is -1, and sets it to that. */
void fd_close(int *fd);

/* A pair of connected local sockets. False, with errno, on failure. */
bool fd_pair(int type, int pair[2]);

/* For preadv2() and pwritev2(). gVisor may ignore their flags, and block despite RWF_NOWAIT. */
bool system_heeds_rwf_flags(void);

/* Writes all of the bytes, at `offset` or, if that is -1, at the descriptor's position. A closed
 * reader or the limit on a file's size raises no signal. False, with errno, on failure. */
bool fd_write(int fd, const void *bytes, size_t size, off_t offset);

/* printf() to descriptor 2, in that way. It bypasses stdio, whose lock the application may hold. */
void print_to_stderr(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* As much of a small file as fits, as a string. It is empty if the file cannot be read. */
void file_read_start(const char *path, char *text, size_t size);

/* FERRY_UNAVAILABLE if a user's path starts with "~/": "no such file" would not tell why. */
ferry_status check_path(const char *path);

#define SPAWN_MAX_FDS 8

/* Runs argv[0] with `fds` as its descriptors 0 and up, no others, and default signals. One that
 * is -1 or closed becomes /dev/null, and so does a standard stream that is close-on-exec. The child
 * starts in a process group of its own, so that it survives a signal to the application's group,
 * which the application may handle. Returns 0 or an errno value. */
int process_spawn(pid_t *pid, const char *const *argv, const int *fds, int count);

/* Waits for a child's end. False if the application took its status first. */
bool process_reap(pid_t pid, int *status);

#endif
