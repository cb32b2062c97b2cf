/* The program's own definitions come before the C library's. Each passes its call on to the
 * sanitizer that finds the leaks, so this file is not instrumented: it runs before that has begun.
 */
#include "refuse.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum asker { FERRY, LIBUV, JANSSON, ASKERS };

static struct {
    const char *name;
    uintptr_t start, end;
} code[ASKERS] = {{.name = "libferry.so"}, {.name = "libuv.so"}, {.name = "libjansson.so"}};

static atomic_uint requests, first, last;
static const char *_Atomic refused;

static int find_code(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (int asker = 0; asker < ASKERS; asker++)
        for (int i = 0; strstr(object->dlpi_name, code[asker].name) && i < object->dlpi_phnum; i++)
            if (object->dlpi_phdr[i].p_type == PT_LOAD && (object->dlpi_phdr[i].p_flags & PF_X)) {
                code[asker].start = object->dlpi_addr + object->dlpi_phdr[i].p_vaddr;
                code[asker].end = code[asker].start + object->dlpi_phdr[i].p_memsz;
            }
    return 0;
}

void refuse_start(unsigned nth, bool lasting)
{
    dl_iterate_phdr(find_code, NULL);
    first = nth;
    last = lasting ? -1U : nth;
}

void refuse_stop(void)
{
    last = 0;
}

const char *refused_function(void)
{
    return refused;
}

static bool is_in(enum asker asker, const void *caller)
{
    return (uintptr_t)caller >= code[asker].start && (uintptr_t)caller < code[asker].end;
}

static bool refuses(const void *caller, const char *function, int error)
{
    if (last == 0 || !(is_in(FERRY, caller) || is_in(LIBUV, caller) || is_in(JANSSON, caller)))
        return false;
    unsigned number = ++requests;
    if (number < first || number > last)
        return false;
    if (number == first)
        refused = function;
    errno = error;
    return true;
}

#define CALLER __builtin_return_address(0)
#define REFUSES(error) refuses(CALLER, __func__, error)
#define NEXT(function) (__extension__(__typeof__(&(function))) dlsym(RTLD_NEXT, #function))

__typeof__(malloc) __interceptor_malloc;
__typeof__(calloc) __interceptor_calloc;
__typeof__(realloc) __interceptor_realloc;
__typeof__(aligned_alloc) __interceptor_aligned_alloc;
__typeof__(pthread_create) __interceptor_pthread_create;

#pragma GCC visibility push(default)

/* ---- The heap ---- */

void *malloc(size_t bytes)
{
    return REFUSES(ENOMEM) ? NULL : __interceptor_malloc(bytes);
}

void *calloc(size_t count, size_t bytes)
{
    return REFUSES(ENOMEM) ? NULL : __interceptor_calloc(count, bytes);
}

/* libuv aborts if its table of descriptors cannot grow, which docs/reference/guarantees.md says. */
void *realloc(void *block, size_t bytes)
{
    return !is_in(LIBUV, CALLER) && REFUSES(ENOMEM) ? NULL : __interceptor_realloc(block, bytes);
}

void *reallocarray(void *block, size_t count, size_t bytes)
{
    return REFUSES(ENOMEM) ? NULL : NEXT(reallocarray)(block, count, bytes);
}

void *aligned_alloc(size_t align, size_t bytes)
{
    return REFUSES(ENOMEM) ? NULL : __interceptor_aligned_alloc(align, bytes);
}

char *strdup(const char *text)
{
    return REFUSES(ENOMEM) ? NULL : NEXT(strdup)(text);
}

char *strndup(const char *text, size_t most)
{
    return REFUSES(ENOMEM) ? NULL : NEXT(strndup)(text, most);
}

int vasprintf(char **text, const char *format, va_list arguments)
{
    return REFUSES(ENOMEM) ? -1 : NEXT(vasprintf)(text, format, arguments);
}

int asprintf(char **text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = REFUSES(ENOMEM) ? -1 : NEXT(vasprintf)(text, format, arguments);
    va_end(arguments);
    return length;
}

FILE *open_memstream(char **text, size_t *size)
{
    return REFUSES(ENOMEM) ? NULL : NEXT(open_memstream)(text, size);
}

/* ---- Mappings ---- */

void *mmap(void *address, size_t bytes, int protection, int flags, int fd, off_t offset)
{
    return REFUSES(ENOMEM) ? MAP_FAILED : NEXT(mmap)(address, bytes, protection, flags, fd, offset);
}

int madvise(void *address, size_t bytes, int advice)
{
    return advice == MADV_POPULATE_WRITE && REFUSES(ENOMEM) ? -1
                                                            : NEXT(madvise)(address, bytes, advice);
}

int ftruncate(int fd, off_t bytes)
{
    return REFUSES(ENOMEM) ? -1 : NEXT(ftruncate)(fd, bytes);
}

/* ---- Threads and children ---- */

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*main)(void *),
                   void *argument)
{
    return REFUSES(EAGAIN) ? EAGAIN
                           : __interceptor_pthread_create(thread, attributes, main, argument);
}

int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                const posix_spawnattr_t *attributes, char *const argv[], char *const environment[])
{
    return REFUSES(EAGAIN) ? EAGAIN
                           : NEXT(posix_spawn)(pid, path, actions, attributes, argv, environment);
}

/* ---- Descriptors ---- */

/* The first variable argument of the calling function, which only some calls give. */
#define TAKE(type, name, after)                                                                    \
    va_list arguments;                                                                             \
    va_start(arguments, after);                                                                    \
    type name = va_arg(arguments, type);                                                           \
    va_end(arguments)

int open(const char *path, int flags, ...)
{
    TAKE(int, mode, flags);
    return REFUSES(EMFILE) ? -1 : NEXT(open)(path, flags, mode);
}

int openat(int folder, const char *path, int flags, ...)
{
    TAKE(int, mode, flags);
    return REFUSES(EMFILE) ? -1 : NEXT(openat)(folder, path, flags, mode);
}

int fcntl(int fd, int command, ...)
{
    TAKE(long, value, command);
    return command == F_DUPFD_CLOEXEC && REFUSES(EMFILE) ? -1 : NEXT(fcntl)(fd, command, value);
}

int memfd_create(const char *name, unsigned flags)
{
    return REFUSES(EMFILE) ? -1 : NEXT(memfd_create)(name, flags);
}

int socketpair(int domain, int type, int protocol, int pair[2])
{
    return REFUSES(EMFILE) ? -1 : NEXT(socketpair)(domain, type, protocol, pair);
}

int pipe2(int pair[2], int flags)
{
    return REFUSES(EMFILE) ? -1 : NEXT(pipe2)(pair, flags);
}

int epoll_create1(int flags)
{
    return REFUSES(EMFILE) ? -1 : NEXT(epoll_create1)(flags);
}

int eventfd(unsigned count, int flags)
{
    return REFUSES(EMFILE) ? -1 : NEXT(eventfd)(count, flags);
}

long syscall(long number, ...)
{
    long values[6];
    va_list arguments;
    va_start(arguments, number);
    for (int i = 0; i < 6; i++)
        values[i] = va_arg(arguments, long);
    va_end(arguments);
    if (number == SYS_pidfd_open && refuses(CALLER, "pidfd_open", EMFILE))
        return -1;
    return NEXT(syscall)(number, values[0], values[1], values[2], values[3], values[4], values[5]);
}

#pragma GCC visibility pop
