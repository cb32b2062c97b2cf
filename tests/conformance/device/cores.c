/* A CPU device shares each FERRY_FOR among as many threads as it has cores. */
#include "support/fixture.h"
#include "support/process_stats.h"

#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

SUITE(cores);

enum { N = 100003 };

static void use_cores(size_t cores)
{
    require_libc_kernels();
    reopen(SIZED(ferry_device_options, .cores = cores));
}

/* Checks that each of `n` iterations ran once, and counts the threads that ran them. */
static size_t threads_used(uint64_t items, size_t n)
{
    uint64_t *threads = scratch_zeros(n * 8), seen[16];
    uint32_t *runs = scratch_words(n + 1, 0);
    OK(ferry_launch(
        queue, libc_kernel(device, "sign"), items,
        FERRY_ARGS(ferry_out(threads, n * 8), ferry_inout(runs, n * 4 + 4), ferry_u64(n)), NULL));
    OK(ferry_finish(queue));
    if (n > 0)
        ALL_WORDS(runs, n, 1);
    EQUAL(runs[n], 0);
    size_t count = 0;
    for (size_t i = 0; i < n; i++) {
        size_t at = 0;
        while (at < count && seen[at] != threads[i])
            at++;
        HOLDS(at < COUNT(seen));
        seen[at] = threads[i];
        count += at == count;
    }
    return count;
}

/* Iterations that each wait for another to begin. */
static void check_two_run_at_once(void)
{
    uint32_t arrived = 0, met[2] = {0};
    OK(ferry_launch(queue, libc_kernel(device, "meet"), N,
                    FERRY_ARGS(ferry_inout(&arrived, 4), ferry_inout(met, 8), ferry_u64(N)), NULL));
    OK(ferry_finish(queue));
    ALL_WORDS(met, 2, 1);
}

static size_t cores_with(const char *variable, size_t option)
{
    require_libc_kernels();
    require_this_rank("the cores are its server's");
    setenv("FERRY_CORES", variable, 1);
    reopen(SIZED(ferry_device_options, .cores = option));
    return device_info(device).cores;
}

Test(cores, by_default_loops_are_shared)
{
    if (cores_with("", 0) < 2)
        cr_skip_test("this process may use only one core");
    check_two_run_at_once();
}

Test(cores, the_default_keeps_to_the_affinity_mask)
{
    cpu_set_t all, one = {0};
    EQUAL(sched_getaffinity(0, sizeof all, &all), 0);
    AT_MOST(cores_with("", 0), CPU_COUNT(&all));
    CPU_SET((size_t)sched_getcpu(), &one);
    EQUAL(sched_setaffinity(0, sizeof one, &one), 0);
    size_t cores = cores_with("", 0);
    EQUAL(sched_setaffinity(0, sizeof all, &all), 0);
    EQUAL(cores, 1);
}

Test(cores, the_ranks_of_a_machine_divide_them)
{
    size_t online = (size_t)sysconf(_SC_NPROCESSORS_ONLN);
    setenv("OMPI_COMM_WORLD_LOCAL_SIZE", scratch_format("%zu", online), 1);
    EQUAL(cores_with("", 0), 1);
    EQUAL(cores_with("3", 0), 3);
}

Test(cores, the_option_comes_before_the_variable)
{
    size_t all = cores_with("", 0);
    EQUAL(cores_with(" 7\r", 0), 7);
    EQUAL(cores_with("All", 0), all);
    EQUAL(cores_with("7", 5), 5);
    EQUAL(cores_with("7", FERRY_ALL_CORES), all);
    EQUAL(cores_with("1", 0), 1);
    EQUAL(threads_used(N, N), 1);
}

Test(cores, a_variable_that_is_no_count_is_refused)
{
    const char *const texts[] = {
        "0", "-1", "two", "2.5", "2 4", "allx", " ", "4097", "99999999999999999999999"};
    for (size_t i = 0; i < COUNT(texts); i++) {
        ferry_device *other;
        setenv("FERRY_CORES", texts[i], 1);
        GIVES(FERRY_INVALID, ferry_open(NULL, NULL, &other));
        ERROR_SAYS("FERRY_CORES");
    }
}

Test(cores, two_iterations_run_at_the_same_time)
{
    use_cores(2);
    check_two_run_at_once();
}

/* A loop that loses its core seems long, and is shared the next time. So the test demands this only
 * of most launches.
 */
Test(cores, a_small_launch_stays_on_one_thread)
{
    use_cores(4);
    size_t alone = 0;
    for (int i = 0; i < 10; i++)
        alone += threads_used(100, 100) == 1;
    AT_MOST(8, alone);
}

Test(cores, every_iteration_runs_once_on_no_more_threads_than_asked_for)
{
    use_cores(3);
    AT_MOST(threads_used(N, N), 3);
    AT_MOST(threads_used(2, N), 3);
    for (size_t n = 0; n < 8; n++)
        AT_MOST(threads_used(N, n), n);
}

Test(cores, one_item_is_serial)
{
    use_cores(3);
    EQUAL(threads_used(1, N), 1);
    uint32_t total = 0;
    OK(ferry_launch(
        queue, portable_kernel(device, "accumulate"), 1,
        FERRY_ARGS(ferry_in(scratch_words(N, 2), N * 4), ferry_inout(&total, 4), ferry_u64(N)),
        NULL));
    OK(ferry_finish(queue));
    EQUAL(total, 2 * N);
}

Test(cores, each_device_has_its_own_count)
{
    use_cores(1);
    ferry_device *single = device;
    ferry_queue *its_queue = queue;
    device = open_device(SIZED(ferry_device_options, .cores = 2));
    queue = new_queue(device);
    AT_MOST(threads_used(N, N), 2);
    device = single;
    queue = its_queue;
    EQUAL(threads_used(N, N), 1);
}

Test(cores, their_threads_end_with_the_device)
{
    use_cores(1);
    EQUAL(threads_used(N, N), 1);
    size_t before = count_threads();
    use_cores(16);
    AT_MOST(threads_used(N, N), 16);
    reopen(NULL);

    /* A thread stays listed for a moment after it has been joined. */
    for (int i = 0; i < 10000 && count_threads() > before; i++)
        nap();
    AT_MOST(count_threads(), before);
}
