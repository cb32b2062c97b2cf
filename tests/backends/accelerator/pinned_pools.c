/* Tests that a pinned pool behaves like any other pool. Commands name its host memory by handle or
 * by address. */
#include "buffers.h"

#include <string.h>

SUITE(pinned_pools);

Test(pinned_pools, a_warm_one_serves_its_reserve_without_growing)
{
    require_no_redzones();
    ferry_pool *pool = new_pinned_pool(8 * MIB, 0);
    OK(ferry_wait(ferry_pool_warm(pool), FERRY_FOREVER));
    ferry_pool_info warm = pool_info(pool);
    HOLDS(warm.reserved >= 8 * MIB);
    for (int round = 0; round < 100; round++) {
        ferry_buffer a = new_buffer(pool, 4 * MIB), b = new_buffer(pool, 2 * MIB + 1);
        OK(ferry_free(a));
        OK(ferry_free(b));
    }
    ferry_pool_info info = pool_info(pool);
    EQUAL(info.device_allocations, warm.device_allocations);
    EQUAL(info.peak, 6 * MIB + 1);
    EQUAL(pool_info(ferry_device_pool(device)).peak, 0);
}

Test(pinned_pools, warming_leaves_written_bytes_alone)
{
    const uint8_t *noise = scratch_noise(16 * MIB, 1);
    ferry_pool *pool = new_pinned_pool(32 * MIB, 0);
    ferry_buffer buffer = new_buffer(pool, 16 * MIB);
    memcpy(host_address(buffer), noise, 16 * MIB);
    OK(ferry_wait(ferry_pool_warm(pool), FERRY_FOREVER));
    SAME_BYTES(host_address(buffer), noise, 16 * MIB);
}

Test(pinned_pools, one_can_be_destroyed_or_closed_while_it_warms)
{
    OK(ferry_pool_destroy(new_pinned_pool(32 * MIB, 0)));
    new_pinned_pool(32 * MIB, 0);
    OK(close_device(device));
}

Test(pinned_pools, the_limit_can_be_had_and_not_passed)
{
    ferry_pool *pool = new_pinned_pool(0, 6 * MIB);
    ferry_buffer whole = new_buffer(pool, 6 * MIB), none;
    GIVES(FERRY_NO_MEMORY, ferry_alloc(pool, 1, 0, &none));
    GIVES(FERRY_BUSY, ferry_pool_destroy(pool));
    OK(ferry_free(whole));
    GIVES(FERRY_NO_MEMORY, ferry_alloc(pool, 6 * MIB + 1, 0, &none));
    ERROR_SAYS("6291457");
    OK(ferry_pool_destroy(pool));
}

Test(pinned_pools, a_trim_gives_back_what_is_unused_and_the_pool_grows_again)
{
    const uint8_t *noise = scratch_noise(MIB, 2);
    ferry_pool *pool = new_pinned_pool(0, 0);
    ferry_buffer kept = new_buffer(pool, MIB), there = new_words(device, MIB / 4, 0);
    memcpy(host_address(kept), noise, MIB);
    for (int round = 0; round < 2; round++) {
        OK(ferry_free(new_buffer(pool, 24 * MIB)));
        size_t grown = pool_info(pool).reserved;
        OK(ferry_pool_trim(pool, 0));
        HOLDS(pool_info(pool).reserved < grown);
    }
    OK(ferry_copy(queue, there, 0, kept, 0, MIB, NULL));
    SAME_BYTES(content_of(queue, there), noise, MIB);
    OK(ferry_free(kept));
    OK(ferry_pool_trim(pool, 0));
    EQUAL(pool_info(pool).reserved, 0);
}

Test(pinned_pools, a_buffer_has_an_aligned_host_address_and_no_device_address)
{
    ferry_pool *pool = new_pinned_pool(0, 0);
    const size_t sizes[] = {1, 100, 20000, 3 * MIB + 1}, aligns[] = {0, 4096, 64 * KIB};
    for (size_t i = 0; i < COUNT(sizes) * COUNT(aligns); i++) {
        size_t bytes = sizes[i / COUNT(aligns)], align = aligns[i % COUNT(aligns)];
        ferry_buffer buffer;
        OK(ferry_alloc(pool, bytes, align, &buffer));
        EQUAL(buffer_info(buffer).bytes, bytes);
        EQUAL(buffer_info(buffer).device_address, 0);
        EQUAL((uintptr_t)host_address(buffer) % (align ? align : 64), 0);
        memset(host_address(buffer), 1, bytes);
    }
}

Test(pinned_pools, an_unknown_flag_is_unsupported)
{
    ferry_pool *none;
    GIVES(FERRY_UNSUPPORTED,
          ferry_pool_create(device, SIZED(ferry_pool_options, .flags = (uint64_t)1 << 40), &none));
}

Test(pinned_pools, copies_go_by_handle_or_by_address_at_any_offset)
{
    const size_t sizes[] = {1, 4099, 5 * MIB + 3};
    for (size_t i = 0; i < 2 * COUNT(sizes); i++) {
        size_t bytes = sizes[i / 2];
        const uint8_t *noise = scratch_noise(bytes + 8, i);
        ferry_buffer from = new_pinned(noise, bytes + 8), to = new_pinned(NULL, bytes + 8);
        ferry_buffer there = new_buffer(ferry_device_pool(device), bytes + 8);
        ferry_device_info before = device_info(device);
        if (i % 2) {
            OK(ferry_copy(queue, there, 7, from, 3, bytes, NULL));
            OK(ferry_copy(queue, to, 1, there, 7, bytes, NULL));
        } else {
            OK(ferry_write(queue, there, 7, host_address(from) + 3, bytes, NULL));
            OK(ferry_read(queue, host_address(to) + 1, there, 7, bytes, NULL));
        }
        OK(ferry_finish(queue));
        SAME_BYTES(host_address(to) + 1, noise + 3, bytes);
        EQUAL(host_address(to)[0] | host_address(to)[bytes + 1], 0);
        EQUAL(device_info(device).bytes_to_device - before.bytes_to_device, bytes);
        EQUAL(device_info(device).bytes_to_host - before.bytes_to_host, bytes);
    }
}

Test(pinned_pools, a_buffer_is_written_filled_copied_and_read_in_queue_order)
{
    enum { BYTES = 300000 };
    uint8_t *expected = scratch_noise(BYTES, 3);
    ferry_buffer a = new_pinned(NULL, BYTES), b = new_pinned(NULL, BYTES);
    ferry_buffer there = new_holding(device, expected, BYTES);
    struct gate *gate = hold_queue(queue);
    OK(ferry_copy(queue, a, 0, there, 0, BYTES, NULL));
    OK(ferry_write(queue, a, 5, "written", 8, NULL));
    OK(ferry_fill(queue, a, 100, 6, "ab", 3, NULL));
    OK(ferry_copy(queue, b, 0, a, 0, BYTES, NULL));
    OK(ferry_copy(queue, there, 0, b, 0, BYTES, NULL));
    EQUAL(host_address(a)[5], 0);
    gate_open(gate);
    memcpy(expected + 5, "written", 8);
    memcpy(expected + 100, "ab\0ab", 6);
    SAME_BYTES(content_of(queue, b), expected, BYTES);
    SAME_BYTES(content_of(queue, there), expected, BYTES);
}

Test(pinned_pools, a_handle_is_checked)
{
    ferry_buffer pinned = new_pinned(NULL, 100), there = new_words(device, 100, 0);
    GIVES(FERRY_OUT_OF_RANGE, ferry_copy(queue, there, 0, pinned, 1, 100, NULL));
    GIVES(FERRY_INVALID, ferry_copy(queue, pinned, 0, pinned, 10, 50, NULL));
    OK(ferry_free(pinned));
    GIVES(FERRY_STALE, ferry_copy(queue, there, 0, pinned, 0, 100, NULL));
}

Test(pinned_pools, a_box_takes_a_handle_or_an_address)
{
    enum { STRIDE = 101, PLANE = 20 * STRIDE, BYTES = 3 * PLANE, ROW = 33, ROWS = 7 };
    const uint8_t *noise = scratch_noise(BYTES, 4);
    uint8_t *expected = scratch_zeros(BYTES);
    for (size_t i = 0; i < (size_t)2 * ROWS; i++) {
        size_t at = i / ROWS * PLANE + i % ROWS * STRIDE;
        memcpy(expected + at + 1, noise + at + PLANE + 2 * STRIDE + 5, ROW);
    }
    for (int by_handle = 0; by_handle < 2; by_handle++) {
        ferry_buffer from = new_pinned(noise, BYTES), to = new_pinned(NULL, BYTES);
        ferry_box_side packed = {.array = ferry_at(new_words(device, BYTES / 4, 0), 0)};
        ferry_arg source = by_handle ? ferry_at(from, 0) : ferry_in(host_address(from), BYTES);
        ferry_arg target = by_handle ? ferry_at(to, 0) : ferry_out(host_address(to), BYTES);
        ferry_box boxes[] = {
            {packed, {source, 5, 2, 1, STRIDE, PLANE}, ROW, ROWS, 2},
            {{target, 1, 0, 0, STRIDE, PLANE}, packed, ROW, ROWS, 2},
        };
        OK(ferry_copy_boxes(queue, boxes, COUNT(boxes), NULL));
        OK(ferry_finish(queue));
        SAME_BYTES(host_address(to), expected, BYTES);
    }
}

Test(pinned_pools, a_kernel_takes_a_buffer_only_as_a_host_range)
{
    ferry_kernel *add = portable_kernel(device, "add");
    ferry_buffer buffer = new_pinned(scratch_words(100, 1), 400);
    uint32_t *words = buffer_info(buffer).host_address;
    GIVES(FERRY_INVALID,
          ferry_launch(queue, add, 100,
                       FERRY_ARGS(ferry_at(buffer, 0), ferry_u32(5), ferry_u64(100)), NULL));
    ERROR_SAYS("pinned");
    OK(ferry_launch(
        queue, add, 100,
        FERRY_ARGS(ferry_inout(words, 400), ferry_u32(2), ferry_u64(100), ferry_uses(buffer)),
        NULL));
    OK(ferry_finish(queue));
    ALL_WORDS(words, 100, 3);

    OK(ferry_map(queue, FERRY_ARGS(ferry_in(words, 400)), NULL));
    OK(ferry_launch(queue, add, 100, FERRY_ARGS(ferry_present(words), ferry_u32(4), ferry_u64(100)),
                    NULL));
    OK(ferry_finish(queue));
    ALL_WORDS(words, 100, 3);
    OK(ferry_unmap(queue, FERRY_ARGS(ferry_out(words, 400)), NULL));
    OK(ferry_finish(queue));
    ALL_WORDS(words, 100, 7);
}
