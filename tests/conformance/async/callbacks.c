/* ferry_call(): callbacks may use the library, and are never left waiting for themselves. */
#include "support/fixture.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

/* What a callback works with, and what it saw. */
static struct {
    struct gate *gate;
    ferry_queue *other;
    ferry_pool *pool;
    ferry_signal own, later;
    ferry_status seen[8];
    atomic_uint calls;
} scene;

static void set_up(void)
{
    fixture_set_up();
    memset(&scene, 0, sizeof scene);
}

SUITE_WITH(callbacks, set_up);

/* Enqueues `function` behind a gate, so that the test can prepare before the function runs. */
static void call_when_ready(ferry_status (*function)(void *user))
{
    scene.gate = hold_queue(queue);
    OK(ferry_call(queue, function, NULL, &scene.own));
}

static void check_all_busy(size_t count)
{
    gate_open(scene.gate);
    OK(ferry_finish(queue));
    for (size_t i = 0; i < count; i++)
        GIVES(FERRY_BUSY, scene.seen[i]);
}

static ferry_status note_thread(void *thread)
{
    *(pthread_t *)thread = pthread_self();
    return FERRY_OK;
}

Test(callbacks, they_run_on_a_thread_of_the_library_even_while_the_caller_waits)
{
    for (int i = 0; i < 20; i++) {
        pthread_t thread = pthread_self();
        OK(ferry_call(queue, note_thread, &thread, NULL));
        OK(ferry_finish(queue));
        HOLDS(!pthread_equal(thread, pthread_self()));
    }
}

Test(callbacks, pending_is_no_result)
{
    gate_open_with(hold_queue(queue), FERRY_PENDING);
    GIVES(FERRY_INVALID, ferry_finish(queue));
    ERROR_SAYS("FERRY_PENDING");
}

static ferry_status use_the_library(void *word)
{
    ferry_queue *own;
    ferry_buffer buffer;
    const uint32_t seven = 7;
    bool failed = ferry_queue_create(device, NULL, &own) ||
                  ferry_alloc(ferry_device_pool(device), 4, 0, &buffer) ||
                  ferry_write(own, buffer, 0, &seven, 4, NULL) ||
                  ferry_call(own, count_call, &scene.calls, NULL) || ferry_queue_destroy(own) ||
                  ferry_read(queue, word, buffer, 0, 4, &scene.later) || ferry_free(buffer);
    return failed ? FERRY_IO : FERRY_OK;
}

Test(callbacks, they_may_wait_for_other_queues_and_enqueue_on_their_own)
{
    uint32_t word = 0;
    OK(ferry_call(queue, use_the_library, &word, &scene.own));
    OK(ferry_wait(scene.own, FERRY_FOREVER));
    OK(ferry_wait(scene.later, FERRY_FOREVER));
    EQUAL(word, 7);
    EQUAL(scene.calls, 1);
}

static ferry_status wait_for_own_queue(void *unused)
{
    (void)unused;
    scene.seen[0] = ferry_wait(scene.own, FERRY_FOREVER);
    scene.seen[1] = ferry_wait(scene.later, FERRY_FOREVER);
    scene.seen[2] = ferry_finish(queue);
    scene.seen[3] = ferry_queue_reset(queue);
    scene.seen[4] = ferry_queue_destroy(queue);
    scene.seen[5] = ferry_close(device);
    return FERRY_OK;
}

Test(callbacks, waiting_for_their_own_queue_is_busy_and_does_nothing)
{
    ferry_buffer x = new_words(device, 1, 5);
    call_when_ready(wait_for_own_queue);
    OK(ferry_call(queue, count_call, &scene.calls, &scene.later));
    check_all_busy(6);
    EQUAL(scene.calls, 1);
    EQUAL(word_at(x, 0), 5);
}

static ferry_device *other_device;

static ferry_status wait_for_follower(void *unused)
{
    (void)unused;
    scene.seen[0] = ferry_wait(scene.later, FERRY_FOREVER);
    scene.seen[1] = ferry_finish(scene.other);
    scene.seen[2] = ferry_queue_destroy(scene.other);
    scene.seen[3] = ferry_close(other_device);
    return FERRY_OK;
}

Test(callbacks, waiting_for_their_own_queue_through_others_is_busy)
{
    other_device = open_device(NULL);
    ferry_queue *between = new_queue(device);
    scene.other = new_queue(other_device);
    call_when_ready(wait_for_follower);
    OK(ferry_after(between, scene.own));
    OK(ferry_after(scene.other, mark(between)));
    OK(ferry_call(scene.other, count_call, &scene.calls, &scene.later));
    check_all_busy(4);
    OK(ferry_finish(scene.other));
    EQUAL(scene.calls, 1);
}

static ferry_status wait_for_earlier_work(void *unused)
{
    (void)unused;
    return ferry_wait(scene.later, FERRY_FOREVER);
}

Test(callbacks, they_may_wait_for_what_a_follower_does_before_it_follows)
{
    scene.other = new_queue(device);
    struct gate *slow = hold_queue(scene.other);
    scene.later = mark(scene.other);
    call_when_ready(wait_for_earlier_work);
    OK(ferry_after(scene.other, scene.own));
    gate_open(scene.gate);
    GIVES(FERRY_PENDING, ferry_wait(scene.own, 0.01));
    gate_open(slow);
    OK(ferry_finish(scene.other));
}

static ferry_status finish_the_other(void *other)
{
    scene.calls++;
    AWAIT(scene.calls == 2);
    scene.seen[other == queue] = ferry_finish(other);
    return FERRY_OK;
}

Test(callbacks, of_two_that_wait_for_each_other_one_is_busy)
{
    ferry_queue *other = new_queue(device);
    OK(ferry_call(queue, finish_the_other, other, NULL));
    OK(ferry_call(other, finish_the_other, queue, NULL));
    OK(ferry_finish(queue));
    OK(ferry_finish(other));
    HOLDS(scene.seen[0] == FERRY_BUSY || scene.seen[1] == FERRY_BUSY);
}

static ferry_status enqueue_one_more(void *unused)
{
    (void)unused;
    do
        scene.seen[0] = ferry_call(queue, count_call, &scene.calls, &scene.later);
    while (scene.seen[0] == FERRY_OK);
    return FERRY_OK;
}

Test(callbacks, enqueueing_on_their_own_full_queue_is_busy)
{
    OK(ferry_queue_create(device, SIZED(ferry_queue_options, .backlog = 4), &queue));
    call_when_ready(enqueue_one_more);
    check_all_busy(1);
    OK(ferry_finish(queue));
    EQUAL(scene.calls, 3);
    GIVES(FERRY_BUSY, ferry_wait(scene.later, 0));
}

static ferry_status allocate_everything(void *unused)
{
    (void)unused;
    scene.seen[0] = ferry_alloc(scene.pool, 4 * MIB, 0, &(ferry_buffer){0});
    return FERRY_OK;
}

Test(callbacks, allocating_what_only_their_own_return_would_free_is_busy)
{
    require_no_redzones();
    scene.pool = new_pool(0, 4 * MIB);
    ferry_buffer whole = new_buffer(scene.pool, 4 * MIB);
    call_when_ready(allocate_everything);
    OK(ferry_write(queue, whole, 0, "busy", 4, NULL));
    OK(ferry_free(whole));
    check_all_busy(1);
}

static ferry_status cancel_own_queue(void *unused)
{
    (void)unused;
    return ferry_cancel(queue);
}

Test(callbacks, they_may_cancel_their_own_queue)
{
    call_when_ready(cancel_own_queue);
    OK(ferry_call(queue, count_call, &scene.calls, NULL));
    gate_open(scene.gate);
    GIVES(FERRY_CANCELLED, ferry_finish(queue));
    EQUAL(scene.calls, 0);
}
