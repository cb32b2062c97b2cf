/* What becomes of work that is refused, fails or is cancelled, and of the work behind it. */
#include "support/fixture.h"

#include <stdatomic.h>

SUITE(failures);

#define REFUSED(status, call)                                                                      \
    do {                                                                                           \
        done = (ferry_signal){0};                                                                  \
        GIVES(status, call);                                                                       \
        GIVES(status, ferry_wait(done, 0));                                                        \
    } while (0)

Test(failures, a_refusal_leaves_a_failed_signal_and_a_working_queue)
{
    ferry_buffer buffer = new_words(device, 1, 5);
    uint64_t wide = 0;
    ferry_signal done;
    REFUSED(FERRY_OUT_OF_RANGE, ferry_write(queue, buffer, 0, &wide, 8, &done));
    REFUSED(FERRY_OUT_OF_RANGE, ferry_read(queue, &wide, buffer, 0, 8, &done));
    REFUSED(FERRY_INVALID, ferry_copy(queue, buffer, 0, buffer, 1, 2, &done));
    REFUSED(FERRY_INVALID, ferry_call(queue, NULL, NULL, &done));
    REFUSED(FERRY_INVALID, ferry_mark(NULL, &done));
    REFUSED(FERRY_INVALID, ferry_launch(queue, portable_kernel(device, "add"), 1, NULL, 0, &done));
    REFUSED(FERRY_INVALID,
            ferry_pipeline_run(NULL, ferry_from_nothing(1), ferry_to_nothing(), &done));
    EQUAL(word_at(buffer, 0), 5);
}

Test(failures, work_that_waits_for_a_refusal_does_not_run)
{
    ferry_signal refused;
    atomic_uint calls = 0;
    GIVES(FERRY_OUT_OF_RANGE, ferry_write(queue, new_words(device, 1, 0), 4, "x", 1, &refused));
    OK(ferry_after(queue, refused));
    OK(ferry_call(queue, count_call, &calls, NULL));
    GIVES(FERRY_OUT_OF_RANGE, ferry_finish(queue));
    EQUAL(calls, 0);
}

Test(failures, nothing_behind_a_failure_runs_until_the_queue_is_reset)
{
    ferry_kernel *add = portable_kernel(device, "add");
    ferry_buffer x = new_words(device, 2, 1);
    uint32_t word = 9;
    atomic_uint calls = 0;
    ferry_signal before = mark(queue), behind[5];
    struct gate *gate = hold_queue(queue);
    OK(ferry_write(queue, x, 0, &word, 4, &behind[0]));
    OK(ferry_launch(queue, add, 2, FERRY_ARGS(ferry_at(x, 0), ferry_u32(1), ferry_u64(2)),
                    &behind[1]));
    OK(ferry_read(queue, &word, x, 4, 4, &behind[2]));
    OK(ferry_call(queue, count_call, &calls, &behind[3]));
    gate_open_with(gate, FERRY_NOT_PRESENT);
    GIVES(FERRY_NOT_PRESENT, ferry_finish(queue));

    /* The first failure sticks, even when it has been reported. */
    OK(ferry_call(queue, fail_call, NULL, &behind[4]));
    GIVES(FERRY_NOT_PRESENT, ferry_finish(queue));

    OK(ferry_queue_reset(queue));
    EQUAL(word_at(x, 0), 1);
    EQUAL(word, 9);
    EQUAL(calls, 0);
    OK(ferry_wait(before, 0));
    for (size_t i = 0; i < COUNT(behind); i++)
        GIVES(FERRY_NOT_PRESENT, ferry_wait(behind[i], 0));
}

Test(failures, signals_between_two_failures_keep_their_success)
{
    ferry_signal bad[3], good[3];
    for (size_t i = 0; i < 3; i++) {
        good[i] = mark(queue);
        OK(ferry_call(queue, fail_call, NULL, &bad[i]));
        OK(ferry_queue_reset(queue));
    }
    for (size_t i = 0; i < 3; i++) {
        OK(ferry_wait(good[i], 0));
        GIVES(FERRY_IO, ferry_wait(bad[i], 0));
    }
}

enum moment { BEFORE, DURING, AFTER };

/* pocl/pocl#2214: upload, kernel and download on three queues, and the upload fails at some
 * moment while the rest is enqueued. */
static void check_failed_upload(enum moment moment)
{
    ferry_kernel *triple = portable_kernel(device, "triple_plus_one");
    ferry_queue *queues[3] = {new_queue(device), new_queue(device), new_queue(device)};
    ferry_buffer in = new_words(device, 1, 0);
    uint32_t word = 9, unmapped = 9;
    ferry_signal done[3];

    struct gate *gate = hold_queue(queues[0]);
    OK(ferry_write(queues[0], in, 0, &word, 4, &done[0]));
    if (moment == BEFORE) {
        gate_open_with(gate, FERRY_IO);
        GIVES(FERRY_IO, ferry_wait(done[0], FERRY_FOREVER));
    }
    OK(ferry_after(queues[1], done[0]));
    OK(ferry_launch(queues[1], triple, 1,
                    FERRY_ARGS(ferry_at(in, 0), ferry_out(&unmapped, 4), ferry_u64(1)), &done[1]));
    if (moment == DURING)
        gate_open_with(gate, FERRY_IO);
    OK(ferry_after(queues[2], done[1]));
    OK(ferry_read(queues[2], &word, in, 0, 4, &done[2]));
    OK(ferry_free(in));
    gate_open_with(gate, FERRY_IO);

    GIVES(FERRY_IO, ferry_wait(done[0], FERRY_FOREVER));
    const char *cause = scratch_format("%s", ferry_error());
    HOLDS(*cause);
    for (size_t i = 0; i < 3; i++) {
        GIVES(FERRY_IO, ferry_wait(done[i], FERRY_FOREVER));
        ERROR_SAYS(cause);
        GIVES(FERRY_IO, ferry_queue_destroy(queues[i]));
        ERROR_SAYS(cause);
    }
    EQUAL(word, 9);
    EQUAL(unmapped, 9);
    EQUAL(device_info(device).launches, 0);

    ferry_pool *pool = ferry_device_pool(device);
    OK(ferry_pool_trim(pool, 0));
    EQUAL(pool_info(pool).buffers, 0);
    EQUAL(pool_info(pool).reserved, 0);
}

Test(failures, an_upload_that_fails_before_the_rest_is_enqueued_stops_it)
{
    check_failed_upload(BEFORE);
}

Test(failures, an_upload_that_fails_while_the_rest_is_enqueued_stops_it)
{
    check_failed_upload(DURING);
}

Test(failures, an_upload_that_fails_after_the_rest_is_enqueued_stops_it)
{
    check_failed_upload(AFTER);
}

static ferry_status open_an_abacus(void *unused)
{
    (void)unused;
    ferry_device *none;
    return ferry_open("abacus", NULL, &none);
}

Test(failures, the_status_and_message_reach_other_devices_and_no_bystander)
{
    ferry_queue *follower = new_queue(open_device(NULL)), *bystander = new_queue(device);
    ferry_signal failed;
    OK(ferry_call(queue, open_an_abacus, NULL, &failed));
    OK(ferry_after(follower, failed));
    GIVES(FERRY_UNAVAILABLE, ferry_finish(follower));
    const char *cause = scratch_format("%s", ferry_error());
    CONTAINS(cause, "abacus");
    GIVES(FERRY_UNAVAILABLE, ferry_finish(queue));
    ERROR_SAYS(cause);
    OK(ferry_wait(mark(bystander), FERRY_FOREVER));
}

Test(failures, failed_work_ends_only_after_the_work_before_it)
{
    ferry_queue *other = new_queue(device);
    ferry_signal failed;
    OK(ferry_call(other, fail_call, NULL, &failed));
    GIVES(FERRY_IO, ferry_finish(other));

    ferry_buffer x = new_words(device, 1, 5);
    uint32_t word = 0;
    struct gate *gate = hold_queue(queue);
    OK(ferry_read(queue, &word, x, 0, 4, NULL));
    OK(ferry_after(queue, failed));
    ferry_signal behind = mark(queue);
    GIVES(FERRY_PENDING, ferry_wait(behind, 0.01));
    gate_open(gate);
    GIVES(FERRY_IO, ferry_wait(behind, FERRY_FOREVER));
    EQUAL(word, 5);
}

Test(failures, cancel_drops_what_has_not_begun_and_waits_for_nothing)
{
    atomic_uint calls = 0;
    ferry_signal before = mark(queue), dropped, later;
    struct gate *gate = hold_queue(queue);
    OK(ferry_call(queue, count_call, &calls, &dropped));
    OK(ferry_cancel(queue));
    OK(ferry_call(queue, count_call, &calls, &later));

    /* The call that has begun may still be touching host memory. */
    GIVES(FERRY_PENDING, ferry_wait(dropped, 0.01));
    gate_open(gate);
    GIVES(FERRY_CANCELLED, ferry_wait(dropped, FERRY_FOREVER));
    GIVES(FERRY_CANCELLED, ferry_wait(later, FERRY_FOREVER));
    GIVES(FERRY_CANCELLED, ferry_finish(queue));
    OK(ferry_wait(before, 0));
    EQUAL(calls, 0);

    OK(ferry_queue_reset(queue));
    OK(ferry_call(queue, count_call, &calls, NULL));
    OK(ferry_finish(queue));
    EQUAL(calls, 1);
}

Test(failures, cancel_does_not_wait_for_a_kernel)
{
    atomic_uint calls = 0;
    struct gate *gate = hold_device(device, queue, NULL);
    OK(ferry_call(queue, count_call, &calls, NULL));
    ferry_signal behind = mark(queue);
    OK(ferry_cancel(queue));
    GIVES(FERRY_PENDING, ferry_wait(behind, 0.01));
    gate_open(gate);
    GIVES(FERRY_CANCELLED, ferry_finish(queue));
    EQUAL(calls, 0);
}

Test(failures, cancel_frees_a_queue_from_waiting_for_another)
{
    ferry_queue *other = new_queue(device);
    struct gate *gate = hold_queue(other);
    OK(ferry_after(queue, mark(other)));
    ferry_signal behind = mark(queue);
    OK(ferry_cancel(queue));
    GIVES(FERRY_CANCELLED, ferry_wait(behind, FERRY_FOREVER));
    GIVES(FERRY_CANCELLED, ferry_queue_destroy(queue));
    gate_open(gate);
    OK(ferry_finish(other));
}

Test(failures, cancel_fails_an_idle_queue_too)
{
    ferry_signal before = mark(queue);
    OK(ferry_finish(queue));
    OK(ferry_cancel(queue));
    GIVES(FERRY_CANCELLED, ferry_finish(queue));
    GIVES(FERRY_CANCELLED, ferry_wait(mark(queue), FERRY_FOREVER));
    OK(ferry_wait(before, 0));
}

Test(failures, cancel_does_not_hide_an_earlier_failure)
{
    OK(ferry_call(queue, fail_call, NULL, NULL));
    GIVES(FERRY_IO, ferry_finish(queue));
    OK(ferry_cancel(queue));
    GIVES(FERRY_IO, ferry_finish(queue));
}
