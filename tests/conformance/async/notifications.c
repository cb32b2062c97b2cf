/* The ways to be notified of a signal: the first of several, a callback, a descriptor, a libuv
 * loop. */
#include "support/fixture.h"
#include "support/process_stats.h"

#include <errno.h>
#include <fcntl.h>
#include <ferry/uv.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>
#include <uv.h>

SUITE(notifications);

struct notice {
    struct gate *gate;    /* if set, the callback stops there */
    ferry_device *closes; /* if set, the callback closes it */
    ferry_status status, closed;
    char message[512];
    pid_t thread;
    atomic_uint calls;
};

static void take(ferry_status status, void *user)
{
    struct notice *notice = user;
    notice->status = status;
    notice->thread = gettid();
    snprintf(notice->message, sizeof notice->message, "%s", ferry_error());
    if (notice->gate)
        gate_pass(notice->gate);
    if (notice->closes)
        notice->closed = close_device(notice->closes);
    /* Publishes the rest to the test, which reads `calls` first. */
    notice->calls++;
}

static struct gate *start_held(ferry_queue *on, ferry_signal *done)
{
    struct gate *gate = gate_new();
    OK(gate_enqueue(gate, on, done));
    return gate;
}

static bool is_readable(int fd, int milliseconds)
{
    struct pollfd watch = {.fd = fd, .events = POLLIN};
    return poll(&watch, 1, milliseconds) == 1;
}

static void check_descriptor_gives(int fd, ferry_status expected)
{
    ferry_status status;
    HOLDS(is_readable(fd, -1) && is_readable(fd, 0));
    EQUAL(read(fd, &status, sizeof status), sizeof status);
    EQUAL(status, expected);
    HOLDS(is_readable(fd, 0));
    EQUAL(read(fd, &status, sizeof status), 0);
    EQUAL(close(fd), 0);
}

static void run_and_close(uv_loop_t *loop)
{
    EQUAL(uv_run(loop, UV_RUN_DEFAULT), 0);
    EQUAL(uv_loop_close(loop), 0);
}

/* Listens to `done` in all four ways; then opens `gate` with `expected`, or kills the worker. */
static void check_every_way(ferry_signal done, struct gate *gate, ferry_status expected)
{
    struct notice called = {0}, looped = {0};
    uv_loop_t loop;
    int fd;
    size_t which = 9;
    EQUAL(uv_loop_init(&loop), 0);
    OK(ferry_notify(done, take, &called));
    OK(ferry_signal_fd(done, &fd));
    OK(ferry_uv_notify(&loop, done, take, &looped));
    GIVES(FERRY_PENDING, ferry_wait_any(&done, 1, 0.01, &which));
    HOLDS(uv_run(&loop, UV_RUN_NOWAIT) != 0);
    HOLDS(!is_readable(fd, 0) && called.calls == 0 && looped.calls == 0);

    if (expected == FERRY_DEVICE_LOST)
        EQUAL(kill((pid_t)device_info(device).pid, SIGKILL), 0);
    else
        gate_open_with(gate, expected);
    run_and_close(&loop);
    check_descriptor_gives(fd, expected);
    AWAIT(called.calls);
    GIVES(expected, ferry_wait_any(&done, 1, FERRY_FOREVER, &which));
    HOLDS(which == 0 && called.status == expected && looped.status == expected);
    if (expected != FERRY_OK) {
        CONTAINS(called.message, ferry_error());
        CONTAINS(looped.message, ferry_error());
    }
    HOLDS(called.thread != gettid() && looped.thread == gettid());
    gate_open(gate);
    OK(close_device(device));
    HOLDS(called.calls == 1 && looped.calls == 1);
}

Test(notifications, every_way_tells_of_success)
{
    ferry_signal done;
    struct gate *gate = start_held(queue, &done);
    check_every_way(done, gate, FERRY_OK);
}

Test(notifications, every_way_tells_of_a_failure_before_the_work)
{
    struct gate *gate = hold_queue(queue);
    check_every_way(mark(queue), gate, FERRY_IO);
}

Test(notifications, every_way_tells_of_a_lost_device)
{
    require(FERRY_ISOLATED);
    ferry_signal done;
    struct gate *gate = hold_device(device, queue, &done);
    check_every_way(done, gate, FERRY_DEVICE_LOST);
}

Test(notifications, work_that_has_ended_is_told_at_once_but_on_a_loop_only_after_the_return)
{
    ferry_signal signals[3] = {{0}};
    const ferry_status statuses[] = {FERRY_OK, FERRY_IO, FERRY_INVALID};
    OK(ferry_call(queue, fail_call, NULL, &signals[1]));
    GIVES(FERRY_IO, ferry_finish(queue));
    GIVES(FERRY_INVALID, ferry_call(queue, NULL, NULL, &signals[2]));
    for (size_t i = 0; i < 3; i++) {
        struct notice called = {0}, looped = {0};
        OK(ferry_notify(signals[i], take, &called));
        HOLDS(called.calls == 1 && called.status == statuses[i] && called.thread == gettid());

        int fd;
        OK(ferry_signal_fd(signals[i], &fd));
        HOLDS(is_readable(fd, 0));
        check_descriptor_gives(fd, statuses[i]);

        uv_loop_t loop;
        EQUAL(uv_loop_init(&loop), 0);
        OK(ferry_uv_notify(&loop, signals[i], take, &looped));
        EQUAL(looped.calls, 0);
        run_and_close(&loop);
        HOLDS(looped.calls == 1 && looped.status == statuses[i]);
    }
}

Test(notifications, wait_any_gives_the_first_to_end_and_of_several_the_lowest)
{
    ferry_queue *queues[] = {queue, new_queue(device), new_queue(open_device(NULL))};
    ferry_signal done[3];
    struct gate *gates[3];
    size_t which = 9;
    for (size_t i = 0; i < 3; i++)
        gates[i] = start_held(queues[i], &done[i]);
    GIVES(FERRY_PENDING, ferry_wait_any(done, 3, 0, &which));
    gate_open_when_blocked(gates[2]);
    OK(ferry_wait_any(done, 3, FERRY_FOREVER, &which));
    EQUAL(which, 2);

    gate_open_with(gates[1], FERRY_IO);
    GIVES(FERRY_IO, ferry_wait_any(done, 2, FERRY_FOREVER, &which));
    GIVES(FERRY_IO, ferry_wait_any(done, 3, 0, &which));
    EQUAL(which, 1);
}

Test(notifications, wait_any_takes_hundreds_of_signals)
{
    ferry_signal done[300];
    size_t which = 0;
    hold_queue(queue);
    for (size_t i = 0; i < COUNT(done); i++)
        done[i] = mark(queue);
    gate_open_when_blocked(start_held(new_queue(device), &done[277]));
    OK(ferry_wait_any(done, COUNT(done), FERRY_FOREVER, &which));
    EQUAL(which, 277);
}

static ferry_status wait_for_own_end(void *signal)
{
    return ferry_wait_any(signal, 1, FERRY_FOREVER, &(size_t){0});
}

Test(notifications, wait_any_in_a_call_for_only_its_own_end_is_busy)
{
    ferry_signal own;
    struct gate *gate = hold_queue(queue);
    OK(ferry_call(queue, wait_for_own_end, &own, &own));
    gate_open(gate);
    GIVES(FERRY_BUSY, ferry_finish(queue));
}

struct circle {
    ferry_signal first, second[1];
    struct gate *gate; /* holds the second call */
};

static ferry_status wait_for_second(void *user)
{
    struct circle *circle = user;
    gate_open_when_blocked(circle->gate);
    return ferry_wait_any(circle->second, 1, FERRY_FOREVER, &(size_t){0});
}

static ferry_status wait_for_first(void *user)
{
    return ferry_wait(((struct circle *)user)->first, FERRY_FOREVER);
}

Test(notifications, a_wait_for_a_call_that_is_in_wait_any_for_this_one_is_busy)
{
    ferry_queue *other = new_queue(device);
    struct gate *start = hold_queue(queue);
    struct circle circle = {.gate = hold_queue(other)};
    OK(ferry_call(queue, wait_for_second, &circle, &circle.first));
    OK(ferry_call(other, wait_for_first, &circle, circle.second));
    gate_open(start);
    GIVES(FERRY_BUSY, ferry_finish(other));
    GIVES(FERRY_BUSY, ferry_finish(queue));
}

Test(notifications, a_callback_that_blocks_holds_up_nothing_but_the_close)
{
    struct notice slow = {.gate = gate_new()}, quick = {0};
    ferry_signal done;
    struct gate *gate = start_held(queue, &done);
    OK(ferry_notify(done, take, &slow));
    OK(ferry_notify(done, take, &quick));
    gate_open(gate);
    gate_await(slow.gate);
    AWAIT(quick.calls);
    EQUAL(word_at(new_words(device, 1, 4), 0), 4);
    gate_open_when_blocked(slow.gate);
    OK(close_device(device));
    EQUAL(slow.calls, 1);
}

static void count_notice(ferry_status status, void *calls)
{
    if (status == FERRY_OK)
        count_call(calls);
}

/* For the callbacks that may run at once, and for a few that the machine holds up. */
static size_t spare_threads(void)
{
    return 64 + (size_t)sysconf(_SC_NPROCESSORS_ONLN);
}

Test(notifications, thousands_of_callbacks_and_calls_that_do_not_block_share_a_few_threads)
{
    enum { CALLBACKS = 5000, QUEUES = 500 };
    atomic_uint calls = 0;
    ferry_signal done;
    struct gate *gate = start_held(queue, &done);
    for (size_t i = 0; i < CALLBACKS; i++)
        OK(ferry_notify(done, count_notice, &calls));
    for (size_t i = 0; i < QUEUES; i++) {
        ferry_queue *follower = new_queue(device);
        OK(ferry_after(follower, done));
        OK(ferry_call(follower, count_call, &calls, NULL));
    }
    size_t threads = count_threads();
    gate_open(gate);
    AWAIT(calls == CALLBACKS + QUEUES);
    AT_MOST(count_threads(), threads + spare_threads());
}

struct meeting {
    unsigned expected;
    bool spins;
    atomic_uint arrived;
};

static void meet(ferry_status status, void *user)
{
    struct meeting *meeting = user;
    count_notice(status, &meeting->arrived);
    while (meeting->arrived < meeting->expected)
        if (!meeting->spins)
            nap();
}

static void check_all_meet(size_t count, bool spins)
{
    struct meeting meeting = {(unsigned)count, .spins = spins};
    ferry_signal done;
    struct gate *gate = start_held(queue, &done);
    for (size_t i = 0; i < count; i++)
        OK(ferry_notify(done, meet, &meeting));
    gate_open(gate);
    OK(close_device(device));
    EQUAL(meeting.arrived, count);
}

Test(notifications, callbacks_that_sleep_until_all_have_begun_each_get_a_thread)
{
    check_all_meet(spare_threads(), false);
}

Test(notifications, callbacks_that_spin_until_all_have_begun_each_get_a_thread)
{
    check_all_meet(20, true);
}

Test(notifications, a_callback_cannot_close_the_device_that_would_wait_for_it)
{
    struct notice notice = {.closes = device};
    ferry_signal done;
    struct gate *gate = start_held(queue, &done);
    OK(ferry_notify(done, take, &notice));
    gate_open(gate);
    AWAIT(notice.calls);
    EQUAL(notice.closed, FERRY_BUSY);
}

Test(notifications, each_callback_comes_once_however_close_to_the_end_it_was_asked_for)
{
    enum { MANY = 500 };
    struct notice *notices = scratch_zeros(MANY * sizeof *notices);
    atomic_uint calls = 0;
    for (size_t i = 0; i < MANY; i++) {
        ferry_signal done;
        OK(ferry_call(queue, count_call, &calls, &done));
        OK(ferry_notify(done, take, &notices[i]));
    }
    OK(close_device(device));
    for (size_t i = 0; i < MANY; i++)
        HOLDS(notices[i].calls == 1 && notices[i].status == FERRY_OK);
}

Test(notifications, a_descriptor_never_blocks_and_may_be_closed_early_or_outlive_its_device)
{
    OK(close_device(device));
    size_t descriptors = count_descriptors();
    device = open_device(NULL);
    ferry_signal done;
    struct gate *gate = start_held(new_queue(device), &done);
    int early, late;
    OK(ferry_signal_fd(done, &early));
    OK(ferry_signal_fd(done, &late));
    HOLDS(fcntl(early, F_GETFD) & FD_CLOEXEC);
    HOLDS(read(early, &(ferry_status){0}, sizeof(ferry_status)) == -1 && errno == EAGAIN);
    EQUAL(close(early), 0);
    gate_open(gate);
    OK(close_device(device));
    check_descriptor_gives(late, FERRY_OK);
    EQUAL(count_descriptors(), descriptors);
}

Test(notifications, a_loop_hears_of_cancelled_work_after_its_device_has_closed)
{
    struct notice notice = {0};
    uv_loop_t loop;
    EQUAL(uv_loop_init(&loop), 0);
    struct gate *gate = hold_queue(queue);
    OK(ferry_uv_notify(&loop, mark(queue), take, &notice));
    OK(ferry_cancel(queue));
    gate_open(gate);
    OK(close_device(device));
    run_and_close(&loop);
    HOLDS(notice.calls == 1 && notice.status == FERRY_CANCELLED);
    CONTAINS(notice.message, "cancel");
}

Test(notifications, a_callback_on_a_loop_may_close_the_device)
{
    struct notice notice = {.closes = device, .closed = FERRY_PENDING};
    uv_loop_t loop;
    ferry_signal done;
    EQUAL(uv_loop_init(&loop), 0);
    struct gate *gate = start_held(queue, &done);
    OK(ferry_uv_notify(&loop, done, take, &notice));
    gate_open_when_blocked(gate);
    run_and_close(&loop);
    HOLDS(notice.calls == 1 && notice.status == FERRY_OK && notice.closed == FERRY_OK);
}

Test(notifications, what_can_never_be_right_is_refused)
{
    ferry_signal done = mark(queue);
    size_t which;
    uv_loop_t loop;
    EQUAL(uv_loop_init(&loop), 0);
    GIVES(FERRY_INVALID, ferry_wait_any(&done, 0, FERRY_FOREVER, &which));
    GIVES(FERRY_INVALID, ferry_wait_any(NULL, 1, 0, &which));
    GIVES(FERRY_INVALID, ferry_wait_any(&done, 1, NAN, &which));
    GIVES(FERRY_INVALID, ferry_notify(done, NULL, NULL));
    GIVES(FERRY_INVALID, ferry_signal_fd(done, NULL));
    GIVES(FERRY_INVALID, ferry_uv_notify(NULL, done, take, NULL));
    GIVES(FERRY_INVALID, ferry_uv_notify(&loop, done, NULL, NULL));
    EQUAL(uv_loop_close(&loop), 0);
}
