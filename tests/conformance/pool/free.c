/* ferry_free() is safe at any time: the handle dies at once, and the bytes when work has ended. */
#include "support/fixture.h"

SUITE(free);

Test(free, a_freed_buffer_is_stale_in_every_call)
{
    ferry_kernel *fill = portable_kernel(device, "fill");
    ferry_buffer dead = new_words(device, 4, 0);
    OK(ferry_free(dead));
    ferry_buffer live = new_words(device, 4, 8);

    uint32_t word = 0;
    GIVES(FERRY_STALE, ferry_free(dead));
    GIVES(FERRY_STALE, ferry_buffer_describe(dead, SIZED(ferry_buffer_info)));
    GIVES(FERRY_STALE, ferry_write(queue, dead, 0, &word, 4, NULL));
    GIVES(FERRY_STALE, ferry_read(queue, &word, dead, 0, 4, NULL));
    GIVES(FERRY_STALE, ferry_copy(queue, dead, 0, live, 0, 4, NULL));
    GIVES(FERRY_STALE, ferry_copy(queue, live, 0, dead, 0, 4, NULL));
    GIVES(FERRY_STALE,
          ferry_launch(queue, fill, 1, FERRY_ARGS(ferry_at(dead, 0), ferry_u32(1), ferry_u64(1)),
                       NULL));
    GIVES(FERRY_STALE,
          ferry_launch(queue, fill, 1,
                       FERRY_ARGS(ferry_at(live, 0), ferry_u32(1), ferry_u64(1), ferry_uses(dead)),
                       NULL));
    EQUAL(word_at(live, 0), 8);
}

Test(free, a_handle_is_never_issued_twice)
{
    ferry_buffer first = new_buffer(ferry_device_pool(device), 64);
    OK(ferry_free(first));
    for (int i = 0; i < 70000; i++) {
        ferry_buffer next = new_buffer(ferry_device_pool(device), 64);
        HOLDS(next.id != first.id);
        OK(ferry_free(next));
    }
    GIVES(FERRY_STALE, ferry_free(first));
}

Test(free, closing_a_device_frees_its_buffers)
{
    ferry_buffer old = new_buffer(ferry_device_pool(device), 64);
    reopen(NULL);
    HOLDS(new_buffer(ferry_device_pool(device), 64).id != old.id);
    GIVES(FERRY_STALE, ferry_buffer_describe(old, SIZED(ferry_buffer_info)));
    GIVES(FERRY_STALE, ferry_free(old));
}

Test(free, zero_is_no_buffer)
{
    GIVES(FERRY_INVALID, ferry_write(queue, (ferry_buffer){0}, 0, "x", 1, NULL));
    GIVES(FERRY_INVALID, ferry_buffer_describe((ferry_buffer){0}, SIZED(ferry_buffer_info)));
}

/* With `gate` keeping `slow` from overwriting a buffer of `pool` that has been freed: a new buffer
 * of that size must keep its zeros, whether the pool waits for the old bytes or finds others. */
static void check_next_buffer_is_untouched(ferry_pool *pool, size_t bytes, ferry_queue *slow,
                                           struct gate *gate)
{
    gate_open_when_blocked(gate);
    ferry_buffer next = new_buffer(pool, bytes);
    OK(ferry_write(queue, next, 0, scratch_zeros(bytes), bytes, NULL));
    OK(ferry_finish(queue));
    gate_open(gate);
    OK(ferry_finish(slow));

    uint32_t *back = scratch_words(bytes / 4, 1);
    OK(ferry_read(queue, back, next, 0, bytes, NULL));
    OK(ferry_finish(queue));
    ALL_WORDS(back, bytes / 4, 0);
}

/* pytorch/pytorch#15568 */
Test(free, bytes_are_not_reused_while_a_write_is_queued)
{
    const size_t sizes[] = {4 * KIB, 4 * MIB};
    for (size_t i = 0; i < 2 * COUNT(sizes); i++) {
        size_t bytes = sizes[i / 2];
        ferry_pool *pool = new_pool(0, i % 2 ? bytes : 0);
        ferry_buffer x = new_buffer(pool, bytes);
        ferry_queue *slow = new_queue(device);
        struct gate *gate = hold_queue(slow);
        OK(ferry_write(slow, x, 0, scratch_words(bytes / 4, 3), bytes, NULL));
        OK(ferry_free(x));
        EQUAL(pool_info(pool).buffers, 0);
        check_next_buffer_is_untouched(pool, bytes, slow, gate);
    }
}

Test(free, bytes_are_not_reused_while_a_kernel_is_with_the_device)
{
    ferry_kernel *fill = portable_kernel(device, "fill");
    ferry_pool *pool = new_pool(0, 0);
    ferry_buffer x = new_buffer(pool, 4 * KIB);
    ferry_queue *slow = new_queue(device);
    struct gate *gate = hold_device(device, slow, NULL);
    OK(ferry_launch(slow, fill, KIB, FERRY_ARGS(ferry_at(x, 0), ferry_u32(3), ferry_u64(KIB)),
                    NULL));
    OK(ferry_free(x));
    check_next_buffer_is_untouched(pool, 4 * KIB, slow, gate);
}

Test(free, bytes_are_not_reused_while_a_kernel_uses_their_address)
{
    require(FERRY_POINTERS);
    ferry_kernel *store = portable_kernel(device, "store_through");
    ferry_pool *pool = new_pool(0, 0);
    ferry_buffer x = new_buffer(pool, 4 * KIB);
    uint64_t address = buffer_info(x).device_address;
    ferry_queue *slow = new_queue(device);
    struct gate *gate = hold_queue(slow);
    OK(ferry_launch(slow, store, 1,
                    FERRY_ARGS(ferry_value(&address, sizeof address), ferry_uses(x), ferry_u32(3)),
                    NULL));
    OK(ferry_free(x));
    check_next_buffer_is_untouched(pool, 4 * KIB, slow, gate);
}

Test(free, bytes_are_not_reused_while_another_device_copies_into_them)
{
    ferry_device *other = open_device(NULL);
    ferry_buffer threes = new_words(other, KIB, 3);
    ferry_pool *pool = new_pool(0, 0);
    ferry_buffer x = new_buffer(pool, 4 * KIB);
    ferry_queue *slow = new_queue(other);
    struct gate *gate = hold_queue(slow);
    OK(ferry_copy(slow, x, 0, threes, 0, 4 * KIB, NULL));
    OK(ferry_free(x));
    check_next_buffer_is_untouched(pool, 4 * KIB, slow, gate);
}

Test(free, bytes_wait_for_the_slowest_of_many_queues)
{
    const uint32_t *threes = scratch_words(KIB, 3);
    ferry_pool *pool = new_pool(0, 0);
    ferry_buffer x = new_buffer(pool, 4 * KIB);
    ferry_queue *slow = new_queue(device);
    struct gate *gate = hold_queue(slow);
    OK(ferry_write(slow, x, 0, threes, 4 * KIB, NULL));
    for (int i = 0; i < 10; i++) {
        ferry_queue *quick = new_queue(device);
        OK(ferry_write(quick, x, 0, threes, 4, NULL));
        OK(i % 2 ? ferry_queue_destroy(quick) : ferry_finish(quick));
    }
    OK(ferry_free(x));
    check_next_buffer_is_untouched(pool, 4 * KIB, slow, gate);
}

Test(free, a_full_pool_waits_for_freed_buffers_but_not_for_held_ones)
{
    require_no_redzones();
    ferry_pool *pool = new_pool(0, 4 * MIB);
    ferry_buffer whole = new_buffer(pool, 4 * MIB), next;
    struct gate *gate = hold_queue(queue);
    OK(ferry_write(queue, whole, 0, "busy", 4, NULL));
    GIVES(FERRY_NO_MEMORY, ferry_alloc(pool, 4 * MIB, 0, &next));

    OK(ferry_free(whole));
    EQUAL(pool_info(pool).largest_free, 0);
    gate_open_when_blocked(gate);
    OK(ferry_alloc(pool, 4 * MIB, 0, &next));
    HOLDS(gate_is_open(gate));
}
