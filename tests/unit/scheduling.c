/* Tests that the library's locks and its requests to Linux's scheduler do not harm the
 * application's threads. */
#include "async/os/system.h"
#include "pool/fast_cache.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct fast_cache fast_cache;
static _Atomic pid_t clearer;

static void *clear(void *unused)
{
    struct buffer *buffers[FAST_CACHE_BUFFERS];
    clearer = gettid();
    fast_cache_take_all(&fast_cache, buffers);
    return unused;
}

static bool is_asleep(pid_t thread)
{
    char path[64], state = 0;
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", thread);
    FILE *file = fopen(path, "re");
    cr_assert_not_null(file);
    cr_assert_eq(fscanf(file, "%*[^)]) %c", &state), 1);
    fclose(file);
    return state == 'S';
}

/* If a real-time thread only yielded, the thread that holds the fast cache's lock could never run
 * on the same core. */
Test(scheduling, a_thread_that_waits_for_the_fast_cache_sleeps, .timeout = 120)
{
    pthread_t thread;
    fast_cache_lock(&fast_cache);
    cr_assert_eq(pthread_create(&thread, NULL, clear, NULL), 0);
    while (clearer == 0 || !is_asleep(clearer))
        usleep(100);
    fast_cache_unlock(&fast_cache);
    cr_assert_eq(pthread_join(thread, NULL), 0);
}

static void *read_time_slice(void *time_slice)
{
    uint64_t words[6] = {0}; /* a struct sched_attr */
    syscall(SYS_sched_getattr, 0, words, sizeof words, 0);
    *(uint64_t *)time_slice = words[3];
    return NULL;
}

/* Callbacks and kernels run on the library's threads, and may start threads and programs. */
Test(scheduling, short_time_slices_are_not_inherited)
{
    uint64_t usual, own, inherited;
    read_time_slice(&usual);
    thread_set_short_time_slices(true);
    read_time_slice(&own);
    if (own == usual)
        cr_skip_test("short time slices need Linux 6.12, and a thread of ordinary priority");

    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, read_time_slice, &inherited), 0);
    cr_assert_eq(pthread_join(thread, NULL), 0);
    cr_assert_gt(inherited, own);

    thread_set_short_time_slices(false);
    read_time_slice(&own);
    cr_assert_eq(own, inherited);
}
