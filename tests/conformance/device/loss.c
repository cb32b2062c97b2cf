/* An isolated device can be lost: every wait ends with the cause, and the caller goes on. */
#include "support/fixture.h"
#include "support/process_stats.h"
#include "support/stream.h"

#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

SUITE(loss);

static void check_close_and_a_new_start(void)
{
    int64_t pid = device_info(device).pid;
    reopen(NULL);
    HOLDS(!process_exists(pid));
    ferry_buffer x = new_words(device, 1, 1);
    OK(ferry_launch(queue, portable_kernel(device, "add"), 1,
                    FERRY_ARGS(ferry_at(x, 0), ferry_u32(2), ferry_u64(1)), NULL));
    EQUAL(word_at(x, 0), 3);
}

static void lose_to(const char *kernel, const ferry_arg *args, size_t count)
{
    require(FERRY_ISOLATED);
    ferry_signal done;
    OK(ferry_launch(queue, libc_kernel(device, kernel), 1, args, count, &done));
    GIVES(FERRY_DEVICE_LOST, ferry_wait(done, FERRY_FOREVER));
    ERROR_SAYS(kernel);
}

Test(loss, a_crash_gives_the_signal_the_kernel_and_the_address)
{
    lose_to("store_at", FERRY_ARGS(ferry_u64(0x1230)));
    ERROR_SAYS("SIGSEGV");
    ERROR_SAYS("0x1230");
    GIVES(FERRY_DEVICE_LOST, ferry_finish(queue));
    GIVES(FERRY_DEVICE_LOST, ferry_queue_reset(queue));
    check_close_and_a_new_start();
}

/* Without address randomisation the worker has its heap and libraries where the host has, so
 * this is memory from the middle of a span that is larger than all that the worker maps. */
static void *memory_of_the_host_alone(void)
{
    char *span =
        mmap(NULL, 64 * GIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    HOLDS(span != MAP_FAILED);
    EQUAL(mprotect(span + 32 * GIB, 64 * KIB, PROT_READ | PROT_WRITE), 0);
    return span + 32 * GIB;
}

Test(loss, a_table_of_pointers_passed_as_plain_bytes_is_told_to_hold_a_host_address)
{
    require(FERRY_ISOLATED);
    require_libc_kernels();
    require_this_rank("its server cannot tell which addresses are this rank's");
    uint32_t *row = memory_of_the_host_alone();
    OK(ferry_launch(queue, portable_kernel(device, "store_through"), 1,
                    FERRY_ARGS(ferry_in(&row, sizeof row), ferry_u32(1)), NULL));
    GIVES(FERRY_DEVICE_LOST, ferry_finish(queue));
    ERROR_SAYS("host address");
    ERROR_SAYS(scratch_format("%p", (void *)row));
    EQUAL(*row, 0);
}

Test(loss, a_wild_address_is_not_called_a_host_address)
{
    lose_to("store_at", FERRY_ARGS(ferry_u64(0x1230)));
    HOLDS(!strstr(ferry_error(), "host address"));
}

Test(loss, an_abort_gives_the_signal_and_the_kernel)
{
    lose_to("give_up", NULL, 0);
    ERROR_SAYS("SIGABRT");
}

Test(loss, an_exit_gives_the_status_and_the_kernel)
{
    lose_to("leave", FERRY_ARGS(ferry_i32(77)));
    ERROR_SAYS("77");
}

Test(loss, it_is_noticed_when_the_application_ignores_its_children)
{
    require(FERRY_ISOLATED);
    signal(SIGCHLD, SIG_IGN);
    reopen(NULL);
    lose_to("store_at", FERRY_ARGS(ferry_u64(0x1230)));
    ERROR_SAYS("SIGSEGV");
}

Test(loss, close_gives_a_crash_that_nobody_has_seen)
{
    require(FERRY_ISOLATED);
    OK(ferry_launch(queue, libc_kernel(device, "give_up"), 1, NULL, 0, NULL));
    GIVES(FERRY_DEVICE_LOST, close_device(device));
    ERROR_SAYS("give_up");
}

Test(loss, earlier_work_keeps_its_success_and_other_devices_work_on)
{
    require(FERRY_ISOLATED);
    ferry_device *other = open_device(NULL);
    ferry_queue *follower = new_queue(other);
    ferry_kernel *fill = portable_kernel(device, "fill"), *crash = libc_kernel(device, "give_up");
    ferry_buffer x = new_words(device, 1, 0);
    ferry_signal before, crashed;
    struct gate *gate = hold_device(device, queue, NULL);
    OK(ferry_launch(queue, fill, 1, FERRY_ARGS(ferry_at(x, 0), ferry_u32(1), ferry_u64(1)),
                    &before));
    OK(ferry_launch(queue, crash, 1, NULL, 0, &crashed));
    OK(ferry_after(follower, crashed));
    gate_open(gate);
    GIVES(FERRY_DEVICE_LOST, ferry_finish(follower));
    ERROR_SAYS("give_up");
    GIVES(FERRY_DEVICE_LOST, ferry_wait(crashed, 0));
    OK(ferry_wait(before, 0));

    OK(ferry_queue_reset(follower));
    queue = follower;
    EQUAL(word_at(new_words(other, 1, 4), 0), 4);
}

/* pytorch/pytorch#21554: the worker gets `signal` with four operations behind a kernel. */
static void check_every_wait_ends(int signal, const char *cause)
{
    ferry_kernel *add = portable_kernel(device, "add");
    ferry_queue *other = new_queue(device);
    ferry_buffer x = new_words(device, 1, 0);
    uint32_t word = 9;
    atomic_uint calls = 0;
    ferry_signal done[5];
    struct gate *gate = hold_device(device, queue, &done[0]);
    OK(ferry_write(queue, x, 0, &word, 4, &done[1]));
    OK(ferry_launch(queue, add, 1, FERRY_ARGS(ferry_inout(&word, 4), ferry_u32(1), ferry_u64(1)),
                    &done[2]));
    OK(ferry_after(other, done[2]));
    OK(ferry_read(other, &word, x, 0, 4, &done[3]));
    OK(ferry_call(other, count_call, &calls, &done[4]));

    EQUAL(kill((pid_t)device_info(device).pid, signal), 0);
    for (size_t i = COUNT(done); i-- > 0;) {
        GIVES(FERRY_DEVICE_LOST, ferry_wait(done[i], FERRY_FOREVER));
        ERROR_SAYS(cause);
    }
    EQUAL(word, 9);
    EQUAL(calls, 0);
    gate_open(gate);
    check_close_and_a_new_start();
}

Test(loss, a_killed_worker_ends_every_wait)
{
    require(FERRY_ISOLATED);
    check_every_wait_ends(SIGKILL, "SIGKILL");
}

Test(loss, a_stopped_worker_ends_every_wait_at_the_kernel_timeout)
{
    require(FERRY_ISOLATED);
    reopen(SIZED(ferry_device_options, .kernel_timeout = 1));
    check_every_wait_ends(SIGSTOP, "timeout");
}

Test(loss, an_endless_kernel_ends_at_the_timeout)
{
    require(FERRY_ISOLATED);
    reopen(SIZED(ferry_device_options, .kernel_timeout = 0.1));
    lose_to("never_return", NULL, 0);
    ERROR_SAYS("timeout");
    check_close_and_a_new_start();
}

static void require_own_worker_of_root(void)
{
    require(FERRY_ISOLATED);
    require_this_rank("only its server has a worker to kill");
    if (geteuid() != 0)
        cr_skip_test("only root can become another user");
}

/* The saved user stays root, which gives no right to signal or trace. */
static void become(uid_t user)
{
    if (setresuid(user, user, 0) != 0)
        cr_skip_test("this namespace has no user %u", user);
    EQUAL(prctl(PR_SET_DUMPABLE, 1), 0); /* for a leak checker */
}

enum { NOBODY = 65534 };

Test(loss, the_timeout_ends_even_a_stopped_worker_after_the_caller_has_dropped_root)
{
    require_own_worker_of_root();
    reopen(SIZED(ferry_device_options, .kernel_timeout = 0.1));
    ferry_kernel *endless = libc_kernel(device, "never_return");
    pid_t worker = (pid_t)device_info(device).pid;
    EQUAL(kill(worker, SIGSTOP), 0);
    become(NOBODY);
    HOLDS(kill(worker, 0) != 0);
    OK(ferry_launch(queue, endless, 1, NULL, 0, NULL));
    GIVES(FERRY_DEVICE_LOST, ferry_finish(queue));
    ERROR_SAYS("timeout");
    become(0);
    HOLDS(!process_exists(worker));
}

Test(loss, memory_of_the_worker_stays_in_reach_after_the_caller_has_dropped_root)
{
    require_own_worker_of_root();
    ferry_buffer own = new_words(device, 1, 5), adopted, wild;
    OK(ferry_adopt(device, buffer_info(own).device_address, 4, &adopted));
    OK(ferry_adopt(device, 0x1000, 4, &wild));
    become(NOBODY);
    uint32_t word = word_at(adopted, 0) + 1;
    OK(ferry_write(queue, adopted, 0, &word, 4, NULL));
    EQUAL(word_at(own, 0), 6);
    OK(ferry_read(queue, &word, wild, 0, 4, NULL));
    GIVES(FERRY_INVALID, ferry_finish(queue));
    become(0);
}

Test(loss, time_spent_waiting_does_not_count_against_a_kernel)
{
    require(FERRY_ISOLATED);
    reopen(SIZED(ferry_device_options, .kernel_timeout = 0.5));
    ferry_kernel *add = portable_kernel(device, "add");
    ferry_buffer x = new_words(device, 1, 0);
    const ferry_arg args[] = {ferry_at(x, 0), ferry_u32(1), ferry_u64(1)};
    ferry_signal done;
    OK(ferry_launch(queue, add, 1, args, COUNT(args), NULL));
    struct gate *gate = hold_queue(queue);
    OK(ferry_launch(queue, add, 1, args, COUNT(args), &done));
    GIVES(FERRY_PENDING, ferry_wait(done, 0.7));
    gate_open(gate);
    EQUAL(word_at(x, 0), 2);
}

Test(loss, new_work_on_a_lost_device_fails_and_its_things_can_be_released)
{
    ferry_queue *idle = new_queue(device);
    ferry_kernel *add = portable_kernel(device, "add"), *none;
    ferry_pool *pool = new_pool(0, 0);
    ferry_buffer x = new_buffer(pool, 4);
    lose_to("give_up", NULL, 0);

    /* The signal gives the failure, whether the call refuses or accepts the work. */
    ferry_signal done;
    ferry_status status =
        ferry_launch(idle, add, 1, FERRY_ARGS(ferry_at(x, 0), ferry_u32(1), ferry_u64(1)), &done);
    HOLDS(status == FERRY_OK || status == FERRY_DEVICE_LOST);
    GIVES(FERRY_DEVICE_LOST, ferry_wait(done, FERRY_FOREVER));
    GIVES(FERRY_DEVICE_LOST,
          ferry_kernel_load(device, scratch_built(TEST_KERNEL_DIR "/portable.c"), "fill", &none));
    OK(ferry_free(x));
    OK(ferry_pool_destroy(pool));
    GIVES(FERRY_DEVICE_LOST, ferry_queue_destroy(queue));
}

static ferry_kernel *give_up;

static ferry_status crash_at_item_640(ferry_chunk *chunk, void *kernels)
{
    if (chunk->first == 640)
        return ferry_launch(chunk->queue, give_up, 1, NULL, 0, NULL);
    return stage_triple(chunk, kernels);
}

Test(loss, a_crash_in_a_pipeline_leaves_a_correct_prefix)
{
    require(FERRY_ISOLATED);
    give_up = libc_kernel(device, "give_up");
    ferry_pipeline *pipeline = triple_pipeline(
        SIZED(ferry_pipeline_options, .stage = crash_at_item_640, .chunk_items = 64));
    const uint32_t *in = scratch_noise(8000, 1);
    struct memory_endpoint out = {.bytes = scratch_zeros(8000), .size = 8000};
    GIVES(FERRY_DEVICE_LOST, run(pipeline, ferry_from_memory(in, 8000), to_memory_endpoint(&out)));
    ERROR_SAYS("give_up");
    AT_MOST(out.at, 640 * 4);
    SAME_BYTES(out.bytes, tripled(in, 2000), out.at);
}

Test(loss, a_run_that_waits_on_an_idle_pipe_ends_when_its_device_dies)
{
    require(FERRY_ISOLATED);
    int ends[2];
    EQUAL(pipe(ends), 0);
    ferry_pipeline *pipeline = triple_pipeline(SIZED(ferry_pipeline_options));
    ferry_signal done = start_run(pipeline, ferry_from_fd(ends[0]), ferry_to_nothing());
    EQUAL(kill((pid_t)device_info(device).pid, SIGKILL), 0);
    GIVES(FERRY_DEVICE_LOST, ferry_wait(done, FERRY_FOREVER));
    ERROR_SAYS("SIGKILL");
}
