/* A fill repeats a pattern over exactly its range, in its turn. */
#include "support/fixture.h"

#include <string.h>

SUITE(fills);

Test(fills, patterns_of_any_length_cover_their_range_and_no_more)
{
    enum { BYTES = 3 * MIB };
    static const size_t lengths[] = {1, 2, 3, 8, 24, 127, 4095, 4096};
    const uint8_t *pattern = scratch_noise(4096, 1);
    uint8_t *expected = scratch_zeros(BYTES), *seen = scratch_zeros(BYTES);
    ferry_buffer buffer = new_words(device, BYTES / 4, 0);
    for (size_t i = 0; i < 2 * COUNT(lengths); i++) {
        size_t length = lengths[i / 2], offset = 1 + i;
        size_t repeats = i % 2 ? 3 : (length < 100 ? 5000 : (BYTES - 100) / length);
        OK(ferry_fill(queue, buffer, offset, repeats * length, pattern, length, NULL));
        for (size_t r = 0; r < repeats; r++)
            memcpy(expected + offset + r * length, pattern, length);
        OK(ferry_read(queue, seen, buffer, 0, BYTES, NULL));
        OK(ferry_finish(queue));
        SAME_BYTES(seen, expected, BYTES);
    }
}

Test(fills, the_pattern_is_copied_before_the_return_and_used_in_its_turn)
{
    ferry_buffer buffer = new_words(device, 2048, 0);
    uint32_t *pattern = scratch_words(1024, 5), nine = 9;
    struct gate *gate = hold_queue(queue);
    OK(ferry_write(queue, buffer, 8188, &nine, 4, NULL));
    OK(ferry_fill(queue, buffer, 0, 8192, pattern, 4096, NULL));
    OK(ferry_write(queue, buffer, 0, &nine, 4, NULL));
    memset(pattern, 0, 4096);
    gate_open(gate);
    HOLDS(word_at(buffer, 0) == 9 && word_at(buffer, 1) == 5 && word_at(buffer, 2047) == 5);
}

Test(fills, a_wrong_one_is_refused_and_an_empty_one_is_not)
{
    ferry_buffer buffer = new_words(device, 2048, 1);
    const void *zeros = scratch_zeros(4097);
    GIVES(FERRY_INVALID, ferry_fill(queue, buffer, 0, 8, zeros, 0, NULL));
    GIVES(FERRY_INVALID, ferry_fill(queue, buffer, 0, 4097, zeros, 4097, NULL));
    GIVES(FERRY_INVALID, ferry_fill(queue, buffer, 0, 8, zeros, 3, NULL));
    GIVES(FERRY_INVALID, ferry_fill(queue, buffer, 0, 8, NULL, 4, NULL));
    GIVES(FERRY_INVALID, ferry_fill(new_queue(open_device(NULL)), buffer, 0, 8, zeros, 4, NULL));
    GIVES(FERRY_OUT_OF_RANGE, ferry_fill(queue, buffer, 1, 8192, zeros, 4, NULL));
    GIVES(FERRY_OUT_OF_RANGE, ferry_fill(queue, buffer, SIZE_MAX - 3, 8, zeros, 4, NULL));
    OK(ferry_fill(queue, buffer, 8192, 0, zeros, 4, NULL));
    HOLDS(word_at(buffer, 0) == 1 && word_at(buffer, 2047) == 1);
    OK(ferry_free(buffer));
    GIVES(FERRY_STALE, ferry_fill(queue, buffer, 0, 8, zeros, 4, NULL));
}
