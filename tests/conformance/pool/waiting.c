/* An allocation that waits for other threads, and the labels that its refusal names. */
#include "support/fixture.h"

#include <pthread.h>
#include <string.h>

#define FRAME (64 * KIB)
#define FRAMES 16

SUITE(waiting);

static ferry_buffer frames[FRAMES];

static ferry_status alloc_frame(ferry_pool *pool, double timeout, const char *label,
                                ferry_buffer *frame)
{
    return ferry_alloc_with(pool, FRAME,
                            SIZED(ferry_alloc_options, .timeout = timeout, .label = label), frame);
}

static ferry_pool *full_pool(bool labelled)
{
    ferry_pool *pool = new_pool(0, FRAMES * FRAME);
    for (int i = 0; i < FRAMES; i++)
        OK(alloc_frame(pool, 0, labelled ? scratch_format("frame %d", i) : NULL, &frames[i]));
    return pool;
}

/* realsenseai/librealsense#946, like the next test. */
Test(waiting, a_full_pool_names_its_owners_with_a_timeout_or_without)
{
    ferry_pool *pool = full_pool(true);
    ferry_buffer refused;
    for (int waits = 0; waits < 2; waits++) {
        GIVES(FERRY_NO_MEMORY, waits ? alloc_frame(pool, 0.01, NULL, &refused)
                                     : ferry_alloc(pool, FRAME, 0, &refused));
        ERROR_SAYS("1048576 of 1048576 are in use");
        EQUAL(strstr(ferry_error(), "waited 0.01 s") != NULL, waits);
        for (int i = 0; i < FRAMES; i++)
            ERROR_SAYS(scratch_format("\"frame %d\" (65536 bytes in 1)", i));
    }

    GIVES(FERRY_NO_MEMORY,
          ferry_alloc_with(pool, FRAMES * FRAME + 1,
                           SIZED(ferry_alloc_options, .timeout = FERRY_FOREVER), &refused));
    GIVES(FERRY_INVALID, alloc_frame(pool, NAN, NULL, &refused));
    GIVES(FERRY_INVALID,
          ferry_alloc_with(pool, 1, SIZED(ferry_alloc_options, .align = 48, .label = "odd"),
                           &refused));
}

static void *free_a_frame(void *gate)
{
    gate_pass(gate);
    return (void *)(uintptr_t)ferry_free(frames[3]);
}

/* An idle buffer with no label is otherwise freed without the pool's lock. */
Test(waiting, a_free_wakes_the_waiter)
{
    for (int labelled = 0; labelled < 2; labelled++) {
        ferry_pool *pool = full_pool(labelled);
        struct gate *gate = gate_new();
        pthread_t consumer;
        EQUAL(pthread_create(&consumer, NULL, free_a_frame, gate), 0);
        gate_open_when_blocked(gate);
        ferry_buffer next;
        OK(alloc_frame(pool, labelled ? 1000 : FERRY_FOREVER, NULL, &next));
        HOLDS(gate_is_open(gate));
        void *freed;
        EQUAL(pthread_join(consumer, &freed), 0);
        EQUAL((uintptr_t)freed, FERRY_OK);
        EQUAL(pool_info(pool).buffers, FRAMES);
    }
}

Test(waiting, the_timeout_also_ends_a_wait_for_work_on_a_freed_buffer)
{
    require_no_redzones();
    ferry_pool *pool = full_pool(false);
    struct gate *gate = hold_queue(queue);
    OK(ferry_fill(queue, frames[0], 0, FRAME, "x", 1, NULL));
    OK(ferry_free(frames[0]));
    GIVES(FERRY_NO_MEMORY, alloc_frame(pool, 0.01, NULL, &frames[0]));
    GIVES(FERRY_NO_MEMORY, alloc_frame(pool, -0.01, NULL, &frames[0])); /* a deadline has passed */
    ERROR_SAYS("still uses 65536 freed bytes");
    gate_open(gate);
    OK(alloc_frame(pool, FERRY_FOREVER, NULL, &frames[0]));
    OK(alloc_frame(new_pool(0, FRAME), -INFINITY, NULL, &frames[0]));
}

static void *take_turns(void *pool)
{
    ferry_status status = FERRY_OK;
    ferry_buffer frame;
    for (int i = 0; status == FERRY_OK && i < 1000; i++)
        if ((status = alloc_frame(pool, FERRY_FOREVER, NULL, &frame)) == FERRY_OK)
            status = ferry_free(frame);
    return (void *)(uintptr_t)status;
}

Test(waiting, four_threads_that_share_room_for_one_buffer_miss_no_free)
{
    ferry_pool *pool = new_pool(0, FRAME);
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT(threads); i++)
        EQUAL(pthread_create(&threads[i], NULL, take_turns, pool), 0);
    for (size_t i = 0; i < COUNT(threads); i++) {
        void *status;
        EQUAL(pthread_join(threads[i], &status), 0);
        EQUAL((uintptr_t)status, FERRY_OK);
    }
    EQUAL(pool_info(pool).peak, FRAME);
}

Test(waiting, a_label_is_copied_cut_kept_on_one_line_and_gone_with_its_buffer)
{
    ferry_pool *pool = new_pool(0, 4 * FRAME);
    char label[] = "two\nlines";
    OK(alloc_frame(pool, 0, label, &frames[0]));
    OK(alloc_frame(pool, 0, label, &frames[1]));
    *label = 'X';
    OK(alloc_frame(pool, 0, scratch_format("%046d\xc3\xa9", 7), &frames[2]));
    OK(alloc_frame(pool, 0, "gone", &frames[3]));
    OK(ferry_free(frames[3]));
    OK(ferry_alloc_with(pool, FRAME, NULL, &frames[3]));

    const char *holders = scratch_format("owners: \"two?lines\" (131072 bytes in 2), \"%046d\" "
                                         "(65536 bytes in 1), no label (65536 bytes in 1)",
                                         7);
    GIVES(FERRY_NO_MEMORY, ferry_alloc(pool, 1, 0, &frames[4]));
    ERROR_SAYS(holders);
}
