/* Memory that a kernel allocated becomes a buffer like any other, but stays the kernel's. */
#include "support/mapped.h"

SUITE(adopt);

/* No feature bit says that kernels have a heap, but kernels that have statics have a heap too. */
static ferry_kernel *heap_kernel(ferry_device *on, const char *name)
{
    require(FERRY_POINTERS | FERRY_STATICS);
    ferry_kernel *kernel;
    OK(ferry_kernel_load(on, scratch_built(TEST_KERNEL_DIR "/heap.c"), name, &kernel));
    return kernel;
}

static uint64_t allocate_on(ferry_device *on, size_t bytes)
{
    uint64_t address = 0;
    ferry_queue *own = new_queue(on);
    OK(ferry_launch(own, heap_kernel(on, "allocate"), 1,
                    FERRY_ARGS(ferry_out(&address, 8), ferry_u64(bytes)), NULL));
    OK(ferry_queue_destroy(own));
    return address;
}

/* Zeros, which check_and_release() gives back. */
static ferry_buffer adopted(ferry_device *on, size_t bytes)
{
    ferry_buffer buffer;
    OK(ferry_adopt(on, allocate_on(on, bytes), bytes, &buffer));
    return buffer;
}

static void check_and_release(ferry_device *on, ferry_buffer buffer, const void *expected)
{
    ferry_buffer_info info = buffer_info(buffer);
    ferry_queue *own = new_queue(on);
    void *seen = scratch_zeros(info.bytes);
    OK(ferry_finish(queue));
    OK(ferry_read(own, seen, buffer, 0, info.bytes, NULL));
    OK(ferry_free(buffer));
    OK(ferry_launch(own, heap_kernel(on, "release"), 1,
                    FERRY_ARGS(ferry_address(info.device_address)), NULL));
    OK(ferry_queue_destroy(own));
    SAME_BYTES(seen, expected, info.bytes);
}

Test(adopt, it_is_written_computed_on_and_read)
{
    enum { WORDS = MIB + 3 };
    ferry_buffer buffer = adopted(device, WORDS * 4);
    uint32_t *words = scratch_noise(WORDS * 4, 1), *expected = scratch_noise(WORDS * 4, 1);
    OK(ferry_write(queue, buffer, 4, words + 1, WORDS * 4 - 4, NULL));
    OK(add_to(ferry_at(buffer, 8), 2, 5));
    expected[0] = 0;
    expected[2] += 5;
    expected[3] += 5;
    check_and_release(device, buffer, expected);
}

Test(adopt, it_counts_in_no_pool_and_freeing_it_leaves_the_memory_alone)
{
    ferry_buffer buffer = adopted(device, 400), again;
    ferry_buffer_info info = buffer_info(buffer);
    EQUAL(info.bytes, 400);
    bool is_ours = device_has(FERRY_HOST_VISIBLE) && !device_has(FERRY_ISOLATED);
    EQUAL(info.host_address, is_ours ? info.device_address : 0);
    EQUAL(pool_info(ferry_device_pool(device)).in_use, 0);
    GIVES(FERRY_OUT_OF_RANGE, ferry_read(queue, &(uint32_t){0}, buffer, 397, 4, NULL));

    struct gate *gate = hold_queue(queue);
    OK(add_to(ferry_at(buffer, 0), 100, 6));
    OK(ferry_free(buffer));
    GIVES(FERRY_STALE, ferry_free(buffer));
    gate_open(gate);
    OK(ferry_adopt(device, info.device_address, 400, &again));
    check_and_release(device, again, scratch_words(100, 6));
}

Test(adopt, it_is_copied_to_and_from_every_kind_of_buffer)
{
    enum { BYTES = 300 * KIB };
    ferry_device *other = open_device(NULL);
    const void *noise = scratch_noise(BYTES, 1);
    const ferry_buffer chain[] = {new_words(device, BYTES / 4, 0), adopted(device, BYTES),
                                  adopted(device, BYTES),          adopted(other, BYTES),
                                  new_words(device, BYTES / 4, 0), adopted(device, BYTES)};
    OK(ferry_write(queue, chain[0], 0, noise, BYTES, NULL));
    for (size_t i = 1; i < COUNT(chain); i++)
        OK(ferry_copy(queue, chain[i], 0, chain[i - 1], 0, BYTES, NULL));
    GIVES(FERRY_INVALID, ferry_copy(queue, chain[1], 4, chain[1], 0, 8, NULL));
    check_and_release(device, chain[5], noise);
    check_and_release(other, chain[3], noise);
    check_and_release(device, chain[2], noise);
    check_and_release(device, chain[1], noise);
}

Test(adopt, it_is_filled)
{
    enum { BYTES = 300002 };
    ferry_buffer buffer = adopted(device, BYTES);
    char *expected = scratch_zeros(BYTES);
    OK(ferry_fill(queue, buffer, 1, BYTES - 2, "abc", 3, NULL));
    for (size_t i = 0; i < BYTES - 2; i++)
        expected[1 + i] = "abc"[i % 3];
    check_and_release(device, buffer, expected);
}

Test(adopt, it_is_either_side_of_a_box)
{
    ferry_buffer buffer = adopted(device, 12);
    char back[4] = "";
    ferry_box_side left = {ferry_at(buffer, 0), .row_stride = 4};
    ferry_box_side right = {ferry_at(buffer, 0), .x = 3, .row_stride = 4};
    const ferry_box boxes[] = {{left, {.array = ferry_in("abcdef", 6)}, 2, 3, 0},
                               {right, left, 1, 3, 0},
                               {{.array = ferry_out(back, 3)}, right, 1, 3, 0}};
    OK(ferry_copy_boxes(queue, boxes, 3, NULL));
    check_and_release(device, buffer, "ab\0acd\0cef\0e");
    CONTAINS(back, "ace");
}

Test(adopt, an_address_that_can_never_be_right_is_refused)
{
    require(FERRY_POINTERS);
    ferry_buffer buffer;
    GIVES(FERRY_INVALID, ferry_adopt(device, 0, 4, &buffer));
    GIVES(FERRY_INVALID, ferry_adopt(device, UINT64_MAX - 3, 8, &buffer));
    GIVES(FERRY_INVALID, ferry_adopt(device, 4096, 4, NULL));
    GIVES(FERRY_INVALID, ferry_adopt(NULL, 4096, 4, &buffer));
}

Test(adopt, a_wild_address_fails_the_work_and_spares_the_caller)
{
    require(FERRY_ISOLATED | FERRY_POINTERS);
    ferry_buffer buffer;
    OK(ferry_adopt(device, 0x1230, 4, &buffer));
    OK(ferry_write(queue, buffer, 0, "abc", 4, NULL));
    HOLDS(ferry_finish(queue) != FERRY_OK);
    ERROR_SAYS("0x1230");
}

Test(adopt, its_handle_goes_with_its_device)
{
    require(FERRY_POINTERS);
    ferry_buffer whole = new_words(device, 4, 3), part;
    OK(ferry_adopt(device, buffer_info(whole).device_address + 8, 8, &part));
    EQUAL(word_at(part, 1), 3);
    reopen(NULL);
    GIVES(FERRY_STALE, ferry_free(part));
}
