/* Writes, reads and copies move exactly the bytes named, when their turn comes. */
#include "support/fixture.h"

#include <string.h>

SUITE(transfers);

Test(transfers, any_length_at_any_offset_leaves_its_neighbours_alone)
{
    const size_t lengths[] = {1, 7, 64, 4095, 4097, 256 * KIB + 3, 9 * MIB + 5};
    for (size_t i = 0; i < COUNT(lengths); i++) {
        size_t bytes = lengths[i], whole = (bytes + 64) / 4 * 4;
        const uint8_t *noise = scratch_noise(bytes + 1, i);
        ferry_buffer a = new_words(device, whole / 4, 0), b = new_words(device, whole / 4, 0);
        uint8_t *all = scratch_zeros(whole), *part = scratch_zeros(whole);
        OK(ferry_write(queue, a, 3, noise + 1, bytes, NULL));
        OK(ferry_copy(queue, b, 17, a, 3, bytes, NULL));
        OK(ferry_read(queue, all, b, 0, whole, NULL));
        OK(ferry_read(queue, part + 17, a, 3, bytes, NULL));
        OK(ferry_finish(queue));

        uint8_t *expected = scratch_zeros(whole);
        memcpy(expected + 17, noise + 1, bytes);
        SAME_BYTES(all, expected, whole);
        SAME_BYTES(part, expected, whole);
    }
}

Test(transfers, a_long_read_to_an_odd_address_is_exact)
{
    size_t bytes = 40 * MIB + 13;
    const uint8_t *noise = scratch_noise(bytes, 1);
    uint8_t *back = scratch_zeros(bytes + 2);
    ferry_buffer buffer = new_buffer(ferry_device_pool(device), bytes);
    OK(ferry_write(queue, buffer, 0, noise, bytes, NULL));
    OK(ferry_read(queue, back + 1, buffer, 0, bytes, NULL));
    OK(ferry_finish(queue));
    SAME_BYTES(back + 1, noise, bytes);
    EQUAL(back[0] | back[bytes + 1], 0);
}

Test(transfers, a_range_past_the_end_is_refused_even_if_its_sum_wraps)
{
    ferry_buffer x = new_words(device, 25, 1), roomy = new_words(device, 100, 1);
    uint8_t host[400] = {0};
    const size_t ranges[][2] = {{0, 101}, {100, 1}, {101, 0}, {SIZE_MAX, 2}, {SIZE_MAX - 7, 16}};
    for (size_t i = 0; i < COUNT(ranges); i++) {
        size_t offset = ranges[i][0], bytes = ranges[i][1];
        GIVES(FERRY_OUT_OF_RANGE, ferry_write(queue, x, offset, host, bytes, NULL));
        ERROR_SAYS("100");
        GIVES(FERRY_OUT_OF_RANGE, ferry_read(queue, host, x, offset, bytes, NULL));
        GIVES(FERRY_OUT_OF_RANGE, ferry_copy(queue, x, offset, roomy, 0, bytes, NULL));
        GIVES(FERRY_OUT_OF_RANGE, ferry_copy(queue, roomy, 0, x, offset, bytes, NULL));
    }
    EQUAL(word_at(x, 0), 1);
}

Test(transfers, no_bytes_succeed_in_their_turn)
{
    ferry_buffer x = new_words(device, 1, 1);
    uint32_t word = 2;
    ferry_signal done[3];
    struct gate *gate = hold_queue(queue);
    OK(ferry_write(queue, x, 4, &word, 0, &done[0]));
    OK(ferry_read(queue, &word, x, 0, 0, &done[1]));
    OK(ferry_copy(queue, x, 0, x, 0, 0, &done[2]));
    for (size_t i = 0; i < COUNT(done); i++)
        GIVES(FERRY_PENDING, ferry_wait(done[i], 0));
    gate_open(gate);
    EQUAL(word_at(x, 0), 1);
    EQUAL(word, 2);
}

Test(transfers, host_memory_is_touched_only_in_its_turn)
{
    ferry_buffer from = new_words(device, 1, 5), to = new_words(device, 1, 0);
    uint32_t word = 1;
    struct gate *gate = hold_queue(queue);
    OK(ferry_read(queue, &word, from, 0, 4, NULL));
    OK(ferry_write(queue, to, 0, &word, 4, NULL));
    EQUAL(word, 1);
    gate_open(gate);
    EQUAL(word_at(to, 0), 5);
}

Test(transfers, a_copy_within_a_buffer_may_touch_but_not_overlap)
{
    ferry_buffer x = new_words(device, 2, 0);
    char text[9] = "abcdefgh";
    OK(ferry_write(queue, x, 0, text, 8, NULL));
    GIVES(FERRY_INVALID, ferry_copy(queue, x, 3, x, 0, 4, NULL));
    GIVES(FERRY_INVALID, ferry_copy(queue, x, 0, x, 3, 4, NULL));
    GIVES(FERRY_INVALID, ferry_copy(queue, x, 0, x, 0, 4, NULL));
    OK(ferry_copy(queue, x, 4, x, 0, 4, NULL));
    OK(ferry_read(queue, text, x, 0, 8, NULL));
    OK(ferry_finish(queue));
    SAME_BYTES(text, "abcdabcd", 8);
}

Test(transfers, a_copy_between_devices_runs_on_a_queue_of_either)
{
    size_t bytes = 3 * MIB;
    const uint8_t *noise = scratch_noise(bytes, 1);
    uint8_t *back = scratch_zeros(bytes);
    ferry_buffer here = new_buffer(ferry_device_pool(device), 2 * bytes);
    ferry_buffer there = new_buffer(ferry_device_pool(open_device(NULL)), bytes);
    OK(ferry_write(queue, here, 0, noise, bytes, NULL));
    OK(ferry_copy(queue, there, 0, here, 0, bytes, NULL));
    OK(ferry_copy(queue, here, bytes, there, 0, bytes, NULL));
    OK(ferry_read(queue, back, here, bytes, bytes, NULL));
    OK(ferry_finish(queue));
    SAME_BYTES(back, noise, bytes);
}

Test(transfers, a_queue_refuses_buffers_that_are_all_elsewhere)
{
    ferry_device *other = open_device(NULL);
    ferry_buffer a = new_words(other, 1, 0), b = new_words(other, 1, 0);
    uint32_t word = 0;
    GIVES(FERRY_INVALID, ferry_write(queue, a, 0, &word, 4, NULL));
    GIVES(FERRY_INVALID, ferry_read(queue, &word, a, 0, 4, NULL));
    GIVES(FERRY_INVALID, ferry_copy(queue, a, 0, b, 0, 4, NULL));
}
