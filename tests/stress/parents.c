/* A worker dies with the process that opened its device, outlives the thread that opened it, and is
 * not disturbed by a fork. */
#include "stress.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

STRESS_SUITE(parents);

static pid_t start(const char *program, char *first, char *second)
{
    char *path = scratch_format("%s/%s", scratch_built(TEST_PROGRAM_DIR), program);
    pid_t child;
    EQUAL(posix_spawn(&child, path, NULL, NULL, (char *[]){path, first, second, NULL}, environ), 0);
    return child;
}

static int status_of(pid_t child)
{
    int status;
    EQUAL(waitpid(child, &status, 0), child);
    return status;
}

/* Orphans come to this process. One that lives on fails the test after a minute. */
static unsigned reap_orphans(void)
{
    unsigned killed = 0;
    int status;
    alarm(60);
    while (wait(&status) > 0)
        killed += status == SIGKILL;
    EQUAL(errno, ECHILD);
    alarm(0);
    return killed;
}

Test(parents, an_exit_with_work_in_flight_leaves_no_worker)
{
    EQUAL(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
    uint64_t rounds = stress_length(2, 200);
    for (uint64_t round = 0; round < rounds; round++) {
        EQUAL(status_of(start("parent", NULL, NULL)), 0);
        EQUAL(reap_orphans(), 1);
    }
    stress_report("%zu exits", (size_t)rounds);
}

Test(parents, a_killed_parent_leaves_no_worker)
{
    EQUAL(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
    EQUAL(status_of(start("parent", NULL, NULL)), 0); /* no build is cut short from here on */
    reap_orphans();
    uint64_t random = stress_seed(), rounds = 0;
    unsigned workers = 0;
    for (; rounds < stress_length(8, 500) || workers == 0; rounds++) {
        pid_t parent = start("parent", "stay", NULL);
        uint64_t scale = 2000U << random_next(&random) % 8;
        usleep((useconds_t)(random_next(&random) % scale));
        EQUAL(kill(parent, SIGKILL), 0);
        EQUAL(status_of(parent), SIGKILL);
        workers += reap_orphans();
    }
    stress_report("%zu parents killed, of which %u had a worker that Linux had to kill",
                  (size_t)rounds, workers);
}

static void *open_or_restart(void *status)
{
    *(ferry_status *)status =
        device ? ferry_device_restart(device) : ferry_open("process", NULL, &device);
    return NULL;
}

Test(parents, a_device_outlives_the_thread_that_opened_or_restarted_it)
{
    ferry_kernel *own_pid = NULL;
    for (uint64_t round = 0; round < stress_length(3, 200); round++) {
        pthread_t thread;
        ferry_status status;
        EQUAL(pthread_create(&thread, NULL, open_or_restart, &status), 0);
        pthread_join(thread, NULL);
        OK(status);
        own_pid = own_pid ? own_pid : libc_kernel(device, "own_pid");

        int64_t pid = 0;
        queue = new_queue(device);
        OK(ferry_launch(queue, own_pid, 1, FERRY_ARGS(ferry_out(&pid, sizeof pid)), NULL));
        OK(ferry_finish(queue));
        EQUAL(pid, device_info(device).pid);
        EQUAL(kill((pid_t)pid, SIGKILL), 0);
        AWAIT(ferry_finish(queue) == FERRY_DEVICE_LOST);
    }
    OK(ferry_close(device));
}

Test(parents, forks_during_transfers_harm_neither_side)
{
    /* jemalloc takes more locks around a fork than ThreadSanitizer can follow, and what the
     * parent's other threads held looks leaked in a child. */
    setenv("TSAN_OPTIONS",
           scratch_format("%s:detect_deadlocks=0:report_thread_leaks=0", getenv("TSAN_OPTIONS")),
           1);
    setenv("LSAN_OPTIONS", "detect_leaks=0", 1);
    char *forks = scratch_format("%zu", (size_t)stress_length(8, 1000));
    EQUAL(status_of(start("forker", "process", forks)), 0);
    EQUAL(status_of(start("forker", "host", forks)), 0);
    stress_report("%s forks on each of process and host", forks);
}
