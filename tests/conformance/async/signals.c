/* Signals are plain values that keep their result, and waits on them honour their timeouts. */
#include "support/fixture.h"

#include <time.h>

SUITE(signals);

Test(signals, zero_has_already_succeeded)
{
    OK(ferry_wait((ferry_signal){0}, 0));
    OK(ferry_after(queue, (ferry_signal){0}));
    OK(ferry_finish(queue));
}

Test(signals, a_mark_stands_for_what_came_before_it)
{
    ferry_signal before = mark(queue);
    struct gate *gate = hold_queue(queue);
    ferry_signal after = mark(queue);
    OK(ferry_wait(before, 0));
    GIVES(FERRY_PENDING, ferry_wait(after, 0));
    gate_open(gate);
    OK(ferry_wait(after, FERRY_FOREVER));
    OK(ferry_wait(after, -1));
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void check_timeouts(struct gate *gate)
{
    ferry_signal done = mark(queue);
    GIVES(FERRY_PENDING, ferry_wait(done, 0));
    GIVES(FERRY_PENDING, ferry_wait(done, -FERRY_FOREVER));
    GIVES(FERRY_INVALID, ferry_wait(done, NAN));
    double start = now();
    GIVES(FERRY_PENDING, ferry_wait(done, 0.02));
    HOLDS(now() - start >= 0.02);

    /* Too long for any count of nanoseconds. */
    gate_open_when_blocked(gate);
    OK(ferry_wait(done, 1e300));
}

Test(signals, a_wait_for_a_call_ends_at_its_timeout_and_no_sooner)
{
    check_timeouts(hold_queue(queue));
}

Test(signals, a_wait_for_a_kernel_ends_at_its_timeout_and_no_sooner)
{
    check_timeouts(hold_device(device, queue, NULL));
}

Test(signals, they_outlive_their_queue)
{
    ferry_signal good = mark(queue), bad;
    OK(ferry_call(queue, fail_call, NULL, &bad));
    GIVES(FERRY_IO, ferry_queue_destroy(queue));

    /* The next queue may well take the old one's place. */
    queue = new_queue(device);
    for (int i = 0; i < 10; i++)
        OK(ferry_wait(mark(queue), FERRY_FOREVER));
    OK(ferry_wait(good, 0));
    GIVES(FERRY_IO, ferry_wait(bad, 0));
}

static ferry_signal fail_and_reset(void)
{
    ferry_signal failed;
    OK(ferry_call(queue, fail_call, NULL, &failed));
    GIVES(FERRY_IO, ferry_finish(queue));
    OK(ferry_queue_reset(queue));
    return failed;
}

static void check_failed_or_stale(ferry_signal signal)
{
    ferry_status status = ferry_wait(signal, 0);
    if (status != FERRY_STALE)
        GIVES(FERRY_IO, status);
}

Test(signals, a_failure_is_kept_for_1023_newer_ones_and_never_becomes_success)
{
    ferry_signal first = fail_and_reset();
    for (int i = 0; i < 1023; i++)
        fail_and_reset();
    GIVES(FERRY_IO, ferry_wait(first, 0));
    for (int i = 0; i < 1100; i++)
        fail_and_reset();
    check_failed_or_stale(first);
}

Test(signals, a_failure_does_not_become_success_when_its_device_closes)
{
    ferry_signal failed = fail_and_reset();
    OK(close_device(device));
    check_failed_or_stale(failed);

    queue = new_queue(open_device(NULL));
    for (int i = 0; i < 10; i++)
        OK(ferry_wait(mark(queue), FERRY_FOREVER));
    check_failed_or_stale(failed);
}

Test(signals, waits_made_in_any_order_each_end_with_their_own_work)
{
    enum { CALLS = 8, WAITS = 3 * CALLS };
    struct gate *gates[CALLS];
    ferry_signal calls[CALLS], followers[WAITS];
    for (size_t i = 0; i < CALLS; i++)
        OK(gate_enqueue(gates[i] = gate_new(), queue, &calls[i]));
    for (size_t i = 0; i < WAITS; i++) {
        ferry_queue *follower = new_queue(device);
        OK(ferry_after(follower, calls[i * 5 % CALLS]));
        followers[i] = mark(follower);
    }
    for (size_t opened = 0; opened < CALLS; opened++) {
        gate_open(gates[opened]);
        for (size_t i = 0; i < WAITS; i++)
            if (i * 5 % CALLS <= opened)
                OK(ferry_wait(followers[i], FERRY_FOREVER));
            else
                GIVES(FERRY_PENDING, ferry_wait(followers[i], 0));
    }
}
