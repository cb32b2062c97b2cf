/* A mapping is a device copy that persists: it is counted, found, and moved only as asked. */
#include "support/heap.h"
#include "support/mapped.h"

SUITE(mappings);

Test(mappings, each_call_moves_only_the_directions_that_it_should)
{
    uint32_t *in = scratch_words(1, 1), *out = scratch_words(10, 2);
    uint32_t *both = scratch_words(100, 3), *neither = scratch_words(1000, 4);
    const ferry_arg all[] = {ferry_in(in, 4), ferry_out(out, 40), ferry_inout(both, 400),
                             ferry_nocopy(neither, 4000)};
    OK(ferry_map(queue, all, 4, NULL));
    MOVED(404, 0);
    OK(add_to(ferry_present(in), 1, 10));
    OK(add_to(ferry_nocopy(both, 400), 100, 10));
    out[0] = 7;
    OK(UPDATE(all[0], all[3], ferry_in(out, 40)));
    MOVED(448, 0);
    OK(add_to(ferry_present(out), 10, 10));
    OK(ferry_unmap(queue, all, 4, NULL));
    MOVED(448, 440);
    HOLDS(in[0] == 1 && out[0] == 17 && out[9] == 12);
    ALL_WORDS(both, 100, 13);
    ALL_WORDS(neither, 1000, 4);
    NOTHING_IS_MAPPED();
}

Test(mappings, a_launch_on_mapped_data_makes_no_buffer_and_moves_nothing)
{
    require_host_visible_redzones();
    ferry_kernel *triple = portable_kernel(device, "triple_plus_one");
    uint32_t *in = scratch_words(100, 2), *out = scratch_words(100, 0);
    OK(MAP(ferry_in(in, 400), ferry_out(out, 400)));
    ferry_pool_info before = pool_info(ferry_device_pool(device));
    count_no_allocations_of_a_driver();
    uint64_t heap = 0;
    for (int i = 0; i < 1000; i++) {
        if (i == 500)
            heap = count_heap_allocations();
        OK(ferry_launch(queue, triple, 100,
                        FERRY_ARGS(ferry_nocopy(in, 400), ferry_present(out), ferry_u64(100)),
                        NULL));
        OK(ferry_finish(queue));
    }
    AT_MOST(count_heap_allocations() - heap, 50);
    MOVED(400, 0);
    ferry_pool_info after = pool_info(ferry_device_pool(device));
    EQUAL(after.peak, before.peak);
    EQUAL(after.device_allocations, before.device_allocations);
    ALL_WORDS(out, 100, 0);
    ALL_WORDS(copy_on_device(out, 400), 100, 7);
}

Test(mappings, a_launch_moves_a_direction_through_the_mapping_that_holds_it)
{
    uint32_t x[4] = {1, 2, 3, 4};
    OK(MAP(ferry_in(x, 16)));
    OK(ferry_finish(queue));
    size_t peak = pool_info(ferry_device_pool(device)).peak;
    x[0] = x[1] = 20;
    OK(add_to(ferry_inout(x + 1, 4), 2, 100));
    MOVED(20, 4);
    SAME_BYTES(x, ((uint32_t[]){20, 120, 3, 4}), 16);
    SAME_BYTES(copy_on_device(x, 16), ((uint32_t[]){1, 120, 103, 4}), 16);
    EQUAL(pool_info(ferry_device_pool(device)).peak, peak);
}

Test(mappings, a_range_inside_one_counts_a_use_and_the_last_unmap_frees_the_copy)
{
    uint32_t *x = scratch_words(100, 1);
    ferry_buffer whole, inner;
    size_t start, offset;
    OK(MAP(ferry_in(x, 400)));
    OK(MAP(ferry_in(x + 10, 40)));
    OK(ferry_lookup(device, x, &whole, &start));
    OK(ferry_lookup(device, (char *)x + 399, &inner, &offset));
    HOLDS(inner.id == whole.id && offset == start + 399);
    HOLDS(!is_mapped(x + 100));
    GIVES(FERRY_INVALID, ferry_free(whole));

    OK(UNMAP(ferry_nocopy(x, 400)));
    HOLDS(is_mapped(x));
    OK(UNMAP(ferry_present(x + 99)));
    HOLDS(!is_mapped(x));
    GIVES(FERRY_STALE, ferry_buffer_describe(whole, SIZED(ferry_buffer_info)));
    MOVED(440, 0);
    NOTHING_IS_MAPPED();
}

Test(mappings, a_map_of_a_present_address_counts_a_use_of_its_mapping)
{
    uint32_t x[4] = {0};
    OK(MAP(ferry_nocopy(x, 16)));
    OK(MAP(ferry_present(x + 2)));
    OK(UPDATE(ferry_present(x + 1)));
    OK(UNMAP(ferry_nocopy(x, 16)));
    HOLDS(is_mapped(x));
    OK(UNMAP(ferry_nocopy(x, 16)));
    MOVED(0, 0);
    NOTHING_IS_MAPPED();
}

Test(mappings, the_table_changes_during_the_call_and_the_bytes_move_in_their_turn)
{
    uint32_t x = 1;
    ferry_signal done;
    struct gate *gate = hold_queue(queue);
    OK(MAP(ferry_in(&x, 4)));
    HOLDS(is_mapped(&x));
    OK(add_to(ferry_present(&x), 1, 10));
    OK(ferry_unmap(queue, FERRY_ARGS(ferry_out(&x, 4)), &done));
    HOLDS(!is_mapped(&x));
    GIVES(FERRY_PENDING, ferry_wait(done, 0));
    x = 5;
    gate_open(gate);
    OK(ferry_wait(done, FERRY_FOREVER));
    EQUAL(x, 15);
}

Test(mappings, the_table_stays_changed_when_the_work_fails)
{
    uint32_t x = 1, y = 2;
    OK(MAP(ferry_in(&y, 4)));
    OK(add_to(ferry_present(&y), 1, 10));
    struct gate *gate = hold_queue(queue);
    OK(MAP(ferry_in(&x, 4)));
    OK(UNMAP(ferry_out(&y, 4)));
    gate_open_with(gate, FERRY_IO);
    GIVES(FERRY_IO, ferry_finish(queue));
    HOLDS(is_mapped(&x) && !is_mapped(&y) && y == 2);
    OK(ferry_queue_reset(queue));
    OK(UNMAP(ferry_present(&x)));
    NOTHING_IS_MAPPED();
}

Test(mappings, a_copy_is_not_reused_while_another_queue_still_names_it)
{
    ferry_queue *slow = new_queue(device);
    uint32_t *x = scratch_words(100, 1), *y = scratch_words(100, 2);
    ferry_kernel *fill = portable_kernel(device, "fill");
    OK(MAP(ferry_nocopy(x, 400)));
    struct gate *gate = hold_queue(slow);
    OK(ferry_launch(slow, fill, 100, FERRY_ARGS(ferry_present(x), ferry_u32(3), ferry_u64(100)),
                    NULL));
    gate_open_when_blocked(gate);
    OK(UNMAP(ferry_present(x)));
    OK(MAP(ferry_in(y, 400)));
    OK(ferry_finish(queue));
    gate_open(gate);
    OK(ferry_finish(slow));
    ALL_WORDS(copy_on_device(y, 400), 100, 2);
}

Test(mappings, a_section_moves_its_part_and_keeps_the_address_of_the_whole)
{
    uint32_t x[4] = {1, 2, 3, 4}, unmapped[4] = {1, 2, 3, 4};
    OK(MAP(ferry_section(ferry_in(x, 16), 4, 8)));
    HOLDS(is_mapped(x) && is_mapped(x + 3));
    OK(add_to(ferry_section(ferry_out(x, 16), 4, 4), 4, 10));
    MOVED(8, 4);
    SAME_BYTES(x, ((uint32_t[]){1, 12, 3, 4}), 16);
    OK(UPDATE(ferry_section(ferry_out(x, 16), 16, 0)));
    OK(UNMAP(ferry_section(ferry_out(x, 16), 8, 4)));
    OK(add_to(ferry_section(ferry_inout(unmapped, 16), 4, 4), 2, 10));
    MOVED(12, 12);
    SAME_BYTES(x, ((uint32_t[]){1, 12, 13, 4}), 16);
    SAME_BYTES(unmapped, ((uint32_t[]){1, 12, 3, 4}), 16);
}

Test(mappings, a_copy_is_aligned_as_asked_and_a_later_range_cannot_move_it)
{
    require(FERRY_POINTERS);
    const char *x = scratch_zeros(100);
    new_buffer(ferry_device_pool(device), 1);
    OK(MAP(ferry_aligned(ferry_in(x + 1, 99), 8192)));
    EQUAL(address_on_device(x + 1) % 8192, 0);
    OK(add_to(ferry_aligned(ferry_nocopy(x + 1, 99), 4096), 1, 0));
    GIVES(FERRY_INVALID, add_to(ferry_aligned(ferry_nocopy(x + 5, 8), 64), 1, 0));
    GIVES(FERRY_INVALID, MAP(ferry_aligned(ferry_in(x + 5, 8), 64)));
    OK(UNMAP(ferry_present(x + 1)));
    HOLDS(!is_mapped(x + 1));
}

Test(mappings, an_array_inside_an_odd_range_keeps_the_alignment_of_its_type)
{
    require(FERRY_POINTERS);
    double x[8] = {0};
    OK(MAP(ferry_nocopy((char *)x + 1, 40)));
    EQUAL(address_on_device(x + 1) % 8, 0);
}

Test(mappings, ranges_of_one_call_that_lie_inside_each_other_share_a_copy_in_either_order)
{
    uint32_t *x = scratch_words(100, 1);
    const ferry_arg ranges[] = {ferry_in(x, 400), ferry_in(x + 10, 40), ferry_in(x, 400)};
    for (size_t first = 0; first < 2; first++) {
        OK(ferry_map(queue, ranges + first, 2, NULL));
        EQUAL(pool_info(ferry_device_pool(device)).buffers, 1);
        OK(ferry_unmap(queue, ranges + first, 2, NULL));
        NOTHING_IS_MAPPED();
    }
}

/* llvm/llvm-project#53803 */
Test(mappings, a_range_of_no_bytes_is_passed_over_and_keeps_its_place_in_the_queue)
{
    uint32_t x = 1;
    ferry_signal done[4];
    struct gate *gate = hold_queue(queue);
    OK(ferry_map(queue, FERRY_ARGS(ferry_in(&x, 0)), &done[0]));
    HOLDS(!is_mapped(&x));
    OK(ferry_update(queue, FERRY_ARGS(ferry_out(&x, 0)), &done[1]));
    OK(ferry_unmap(queue, FERRY_ARGS(ferry_out(NULL, 0)), &done[2]));
    OK(ferry_map(queue, NULL, 0, &done[3]));
    GIVES(FERRY_PENDING, ferry_wait_any(done, 4, 0, &(size_t){0}));
    gate_open(gate);
    MOVED(0, 0);

    OK(MAP(ferry_nocopy(&x, 4)));
    OK(UNMAP(ferry_nocopy(&x, 0)));
    HOLDS(is_mapped(&x));
}
