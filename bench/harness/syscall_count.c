/* Has the kernel count its raw_syscalls:sys_enter tracepoint, which costs code that makes no call
 * nothing. ptrace() would need less privilege, but it holds up each call for so long that the
 * other side of an exchange falls asleep, and so causes the calls that it counts. */
#include "bench/harness/syscall_count.h"

#include "bench/common/command.h"
#include "bench/harness/process_count.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define TRACEFS "/sys/kernel/tracing"

/* These return false with errno set. */

static bool find_tracepoint(struct perf_event_attr *event)
{
    FILE *file = fopen(TRACEFS "/events/raw_syscalls/sys_enter/id", "re");
    if (file == NULL)
        return false;
    bool found = fscanf(file, "%llu", &event->config) == 1;
    fclose(file);
    errno = ENODATA;
    return found;
}

static bool watch_thread(struct syscall_count *counter, struct perf_event_attr *event, pid_t tid)
{
    if (counter->count == sizeof counter->counters / sizeof *counter->counters) {
        errno = EMFILE;
        return false;
    }
    int fd = (int)syscall(SYS_perf_event_open, event, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0)
        return errno == ESRCH; /* a thread that has just ended makes no more calls */
    counter->counters[counter->count++] = fd;
    return true;
}

static bool watch_process(struct syscall_count *counter, struct perf_event_attr *event, pid_t pid)
{
    glob_t paths;
    bool watching = true;
    process_list_threads(pid, "", &paths);
    for (size_t i = 0; watching && i < paths.gl_pathc; i++)
        watching = watch_thread(counter, event, atoi(basename(paths.gl_pathv[i])));
    globfree(&paths);
    return watching;
}

static const char *give_up(struct syscall_count *counter, const char *need)
{
    snprintf(counter->why_not, sizeof counter->why_not, "it needs %s (%m)", need);
    syscall_count_close(counter);
    return counter->why_not;
}

const char *syscall_count_open(struct syscall_count *counter, pid_t worker)
{
    /* `inherit` takes in the threads that start later. */
    struct perf_event_attr event = {
        .type = PERF_TYPE_TRACEPOINT, .size = sizeof event, .inherit = 1};
    *counter = (struct syscall_count){0};

    if (!find_tracepoint(&event))
        return give_up(counter, "root, and tracefs on " TRACEFS);
    if (!watch_process(counter, &event, getpid()) ||
        (worker != 0 && !watch_process(counter, &event, worker)))
        return give_up(counter, "perf_event_open() on every thread");

    /* A counter that counts nothing would look like a perfect result. */
    double before = syscall_count_read(counter);
    syscall(SYS_getpid);
    if (syscall_count_read(counter) - before < 1) {
        errno = ENODATA;
        return give_up(counter, "a tracepoint that fires");
    }
    return NULL;
}

double syscall_count_read(struct syscall_count *counter)
{
    if (counter->count == 0)
        return NAN;

    uint64_t total = 0;
    for (size_t i = 0; i < counter->count; i++) {
        uint64_t calls;
        if (read(counter->counters[i], &calls, sizeof calls) != sizeof calls)
            exit(command_fail(COMMAND_IO, "cannot read a count of system calls: %m"));
        total += calls;
    }
    /* From one reading of this thread's counter to the next, it reads every counter once. */
    return (double)total - (double)(counter->readings++ * counter->count);
}

void syscall_count_close(struct syscall_count *counter)
{
    while (counter->count > 0)
        close(counter->counters[--counter->count]);
}
