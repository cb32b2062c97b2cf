/* Copies that are large enough to be shared among threads and written past the caches. */
#include "support/fixture.h"

#include <stdlib.h>
#include <string.h>

static void set_up(void)
{
    fixture_set_up();
    require(FERRY_HOST_VISIBLE);
}

SUITE_WITH(bulk_copies, set_up);

enum { BYTES = (17 << 20) + 21, ROOM = BYTES + 200 };

Test(bulk_copies, a_write_a_copy_and_a_read_move_just_their_bytes)
{
    const char *from = scratch_noise(ROOM, 1);
    char *to = scratch_zeros(ROOM);
    ferry_buffer a = new_buffer(ferry_device_pool(device), ROOM),
                 b = new_buffer(ferry_device_pool(device), ROOM);
    OK(ferry_write(queue, a, 3, from + 1, BYTES, NULL));
    OK(ferry_copy(queue, b, 70, a, 3, BYTES, NULL));
    OK(ferry_read(queue, to + 99, b, 70, BYTES, NULL));
    OK(ferry_finish(queue));
    SAME_BYTES(to + 99, from + 1, BYTES);
    EQUAL(to[98] | to[99 + BYTES], 0);
}

Test(bulk_copies, a_read_into_the_buffers_own_memory_may_overlap)
{
    const char *old = scratch_noise(ROOM, 2);
    ferry_buffer buffer = new_buffer(ferry_device_pool(device), ROOM);
    char *memory = buffer_info(buffer).host_address;
    OK(ferry_write(queue, buffer, 0, old, ROOM, NULL));
    OK(ferry_read(queue, memory + 100, buffer, 0, BYTES, NULL));
    OK(ferry_finish(queue));
    SAME_BYTES(memory + 100, old, BYTES);
}

Test(bulk_copies, a_fill_keeps_its_pattern_in_step)
{
    const size_t bytes = BYTES / 7 * 7;
    ferry_buffer buffer = new_words(device, ROOM / 4, 0);
    OK(ferry_fill(queue, buffer, 5, bytes, "pattern", 7, NULL));
    OK(ferry_finish(queue));
    const char *got = (char *)buffer_info(buffer).host_address + 5;
    SAME_BYTES(got, "pattern", 7);
    SAME_BYTES(got + 7, got, bytes - 7);
    EQUAL(got[-1] | got[bytes], 0);
}

Test(bulk_copies, a_box_leaves_what_lies_between_its_rows)
{
    enum { ROW = 5003, STRIDE = 5100, ROWS = 701, PLANES = 5, PLANE = STRIDE * (ROWS + 1) };
    const char *from = scratch_noise(ROW * ROWS * PLANES, 3);
    char *expected = scratch_zeros(PLANE * PLANES);
    for (size_t row = 0; row < ROWS * PLANES; row++)
        memcpy(expected + row / ROWS * PLANE + row % ROWS * STRIDE + 9, from + row * ROW, ROW);
    ferry_buffer buffer = new_words(device, PLANE * PLANES / 4, 0);
    ferry_box box = {{ferry_at(buffer, 0), .x = 9, .row_stride = STRIDE, .plane_stride = PLANE},
                     {.array = ferry_in(from, ROW * ROWS * PLANES)},
                     ROW,
                     ROWS,
                     PLANES};
    OK(ferry_copy_boxes(queue, &box, 1, NULL));
    OK(ferry_finish(queue));
    SAME_BYTES(buffer_info(buffer).host_address, expected, PLANE * PLANES);
}

Test(bulk_copies, a_variable_forces_the_path)
{
    setenv("FERRY_COPY", "portable", 1);
    cr_assert_str_eq(device_info(open_device(NULL)).copy_path, "portable");
    setenv("FERRY_COPY", "mmx", 1);
    ferry_device *other;
    GIVES(FERRY_UNAVAILABLE, ferry_open(NULL, NULL, &other));
    ERROR_SAYS("FERRY_COPY is \"mmx\"");
    ERROR_SAYS("portable");
}
