/* Strided copies give what a triple loop gives, and a box that does not fit is refused. */
#include "support/mapped.h"

#include <string.h>

SUITE(boxes);

/* An array of 17 x 13 x 5 words, and room for a larger one with other strides. */
enum { ROW = 17 * 4, PLANE = 13 * ROW, BYTES = 5 * PLANE, ROOM = 8 * KIB };

static ferry_status copy(ferry_box box)
{
    return ferry_copy_boxes(queue, &box, 1, NULL);
}

static size_t place(ferry_box_side side, size_t x, size_t y, size_t z)
{
    return (side.z + z) * side.plane_stride + (side.y + y) * side.row_stride + side.x + x;
}

static void triple_loop(uint8_t *to, const uint8_t *from, ferry_box box)
{
    for (size_t z = 0; z < box.planes; z++)
        for (size_t y = 0; y < box.rows; y++)
            for (size_t x = 0; x < box.row_bytes; x++)
                to[place(box.to, x, y, z)] = from[place(box.from, x, y, z)];
}

static ferry_buffer buffer_of(const void *bytes, size_t count)
{
    ferry_buffer buffer = new_buffer(ferry_device_pool(device), count);
    OK(ferry_write(queue, buffer, 0, bytes, count, NULL));
    return buffer;
}

static uint8_t *bytes_of(ferry_buffer buffer)
{
    size_t bytes = buffer_info(buffer).bytes;
    uint8_t *read = scratch_zeros(bytes);
    OK(ferry_read(queue, read, buffer, 0, bytes, NULL));
    OK(ferry_finish(queue));
    return read;
}

/* Xilinx/XRT#1541 */
Test(boxes, the_whole_each_face_and_the_last_cell_fit_and_one_cell_further_does_not)
{
    static const struct {
        size_t x, y, z, width, rows, planes;
    } parts[] = {{0, 0, 0, 17, 13, 5}, {0, 0, 0, 1, 13, 5},  {16, 0, 0, 1, 13, 5},
                 {0, 0, 0, 17, 1, 5},  {0, 12, 0, 17, 1, 5}, {0, 0, 0, 17, 13, 1},
                 {0, 0, 4, 17, 13, 1}, {16, 12, 4, 1, 1, 1}, /* and too far: */
                 {17, 12, 4, 1, 1, 1}, {16, 13, 4, 1, 1, 1}, {16, 12, 5, 1, 1, 1},
                 {16, 0, 0, 2, 1, 1},  {0, 12, 0, 1, 2, 1},  {0, 0, 4, 1, 1, 2}};
    const uint8_t *from = scratch_noise(BYTES, 1);
    for (size_t i = 0; i < COUNT(parts); i++) {
        uint8_t *expected = scratch_zeros(BYTES), *back = scratch_zeros(BYTES);
        ferry_buffer buffer = buffer_of(back, BYTES), full = buffer_of(from, BYTES);
        ferry_box_side side = {
            ferry_at(buffer, 0), parts[i].x * 4, parts[i].y, parts[i].z, ROW, PLANE};
        ferry_box up = {side, side, parts[i].width * 4, parts[i].rows, parts[i].planes}, down = up;
        up.from.array = ferry_in(from, BYTES);
        down.to.array = ferry_out(back, BYTES);
        down.from.array = ferry_at(full, 0);
        ferry_status status = i < 8 ? FERRY_OK : FERRY_OUT_OF_RANGE;
        GIVES(status, copy(up));
        GIVES(status, copy(down));
        if (status == FERRY_OK)
            triple_loop(expected, from, up);
        SAME_BYTES(bytes_of(buffer), expected, BYTES);
        SAME_BYTES(back, expected, BYTES);
    }
}

static ferry_box_side draw_side(ferry_arg array, ferry_box box, uint64_t *seed)
{
    ferry_box_side side = {.array = array};
    side.x = random_next(seed) % 3;
    side.y = random_next(seed) % 3;
    side.z = random_next(seed) % 2;
    side.row_stride = side.x + box.row_bytes + random_next(seed) % 3;
    side.plane_stride = (side.y + box.rows) * side.row_stride + random_next(seed) % 3;
    return side;
}

Test(boxes, a_batch_with_other_strides_on_each_side_is_copied_in_turn)
{
    enum { HOST, BUFFER, MAPPING, PLACES };
    uint8_t *expected[PLACES];
    for (size_t i = 0; i < PLACES; i++)
        expected[i] = scratch_noise(ROOM, i);
    uint8_t *host = scratch_noise(ROOM, HOST), *mapped = scratch_noise(ROOM, MAPPING);
    ferry_buffer buffer = buffer_of(scratch_noise(ROOM, BUFFER), ROOM);
    OK(MAP(ferry_in(mapped, ROOM)));
    const ferry_arg arrays[] = {ferry_inout(host, ROOM), ferry_at(buffer, 0),
                                ferry_present(mapped)};

    uint64_t seed = 1;
    ferry_box boxes[200];
    for (size_t i = 0; i < COUNT(boxes); i++) {
        size_t to = random_next(&seed) % PLACES, from = (to + 1 + random_next(&seed) % 2) % PLACES;
        ferry_box *box = &boxes[i];
        box->row_bytes = 1 + random_next(&seed) % 70;
        box->rows = 1 + random_next(&seed) % 9;
        box->planes = 1 + random_next(&seed) % 5;
        box->to = draw_side(arrays[to], *box, &seed);
        box->from = draw_side(arrays[from], *box, &seed);
        triple_loop(expected[to], expected[from], *box);
    }
    struct gate *gate = hold_queue(queue);
    OK(ferry_copy_boxes(queue, boxes, COUNT(boxes), NULL));
    memset(boxes, 0, sizeof boxes);
    gate_open(gate);
    SAME_BYTES(bytes_of(buffer), expected[BUFFER], ROOM);
    SAME_BYTES(copy_on_device(mapped, ROOM), expected[MAPPING], ROOM);
    SAME_BYTES(host, expected[HOST], ROOM);
    SAME_BYTES(mapped, scratch_noise(ROOM, MAPPING), ROOM);
}

Test(boxes, no_stride_means_packed_and_no_planes_means_two_dimensions)
{
    ferry_buffer buffer = buffer_of("--abcdefghijkl", 14);
    char column[5] = "", cube[9] = "";
    OK(copy((ferry_box){.to = {ferry_out(column, 4)},
                        .from = {ferry_at(buffer, 2), .x = 1, .y = 1, .row_stride = 4},
                        .row_bytes = 2,
                        .rows = 2}));
    OK(copy((ferry_box){.to = {ferry_out(cube, 8)},
                        .from = {ferry_at(buffer, 2), .x = 1, .row_stride = 3},
                        .row_bytes = 2,
                        .rows = 2,
                        .planes = 2}));
    MOVED(14, 12);
    CONTAINS(column, "fgjk");
    CONTAINS(cube, "bcefhikl");
}

Test(boxes, an_empty_one_copies_nothing)
{
    ferry_buffer buffer = new_words(device, 4, 1);
    ferry_box_side to = {ferry_at(buffer, 0), .row_stride = 4, .plane_stride = 8};
    ferry_box_side from = {.array = ferry_in(scratch_zeros(16), 16)};
    OK(copy((ferry_box){to, from, 0, 2, 2}));
    OK(copy((ferry_box){to, from, 4, 0, 2}));
    OK(copy((ferry_box){to, from, 4, 2, 0}));
    OK(ferry_copy_boxes(queue, NULL, 0, NULL));
    MOVED(16, 0);
    EQUAL(word_at(buffer, 0), 1);
}

Test(boxes, two_sides_may_interleave_in_one_array_but_not_share_a_byte)
{
    ferry_buffer buffer = buffer_of("ab..cd..ef..", 12);
    ferry_box_side left = {ferry_at(buffer, 0), .row_stride = 4};
    ferry_box_side right = {ferry_at(buffer, 0), .x = 2, .row_stride = 4};
    OK(copy((ferry_box){right, left, 2, 3, 0}));
    right.x = 1;
    GIVES(FERRY_INVALID, copy((ferry_box){right, left, 2, 3, 0}));
    right = (ferry_box_side){ferry_at(buffer, 2), .row_stride = 7};
    OK(copy((ferry_box){right, left, 2, 2, 0}));
    left.row_stride = 8;
    GIVES(FERRY_INVALID, copy((ferry_box){right, left, 2, 2, 0}));
    SAME_BYTES(bytes_of(buffer), "ababcdcdecdf", 12);
}

Test(boxes, one_wrong_box_refuses_the_whole_batch)
{
    uint32_t *host = scratch_words(8, 2), *mapped = scratch_words(4, 2);
    ferry_buffer buffer = new_words(device, 8, 1), freed = new_words(device, 8, 1);
    OK(ferry_free(freed));
    OK(MAP(ferry_nocopy(mapped, 16)));
    const ferry_box right = {
        {.array = ferry_at(buffer, 0)}, {.array = ferry_in(host, 32)}, 8, 2, 1};
    const struct {
        ferry_status status;
        ferry_box_side to;
    } wrong[] = {
        {FERRY_INVALID, {.array = ferry_out(mapped, 16)}},
        {FERRY_INVALID, {.array = ferry_u64(1)}},
        {FERRY_STALE, {.array = ferry_at(freed, 0)}},
        {FERRY_NOT_PRESENT, {.array = ferry_present(host)}},
        {FERRY_OUT_OF_RANGE, {.array = ferry_present(mapped + 1)}},
        {FERRY_OUT_OF_RANGE, {.array = ferry_at(buffer, 17)}},
        {FERRY_OUT_OF_RANGE, {ferry_at(buffer, 0), .row_stride = 7}},
        {FERRY_OUT_OF_RANGE, {ferry_at(buffer, 0), .row_stride = SIZE_MAX - 3}},
        {FERRY_OUT_OF_RANGE, {ferry_at(buffer, 0), .x = SIZE_MAX - 3, .row_stride = 8}},
        {FERRY_OUT_OF_RANGE, {ferry_at(buffer, 0), .z = SIZE_MAX / 16 + 1, .plane_stride = 16}},
    };
    for (size_t i = 0; i < COUNT(wrong); i++) {
        ferry_box boxes[] = {right, right};
        boxes[1].to = wrong[i].to;
        GIVES(wrong[i].status, ferry_copy_boxes(queue, boxes, 2, NULL));
    }
    GIVES(FERRY_INVALID, ferry_copy_boxes(queue, NULL, 1, NULL));
    EQUAL(word_at(buffer, 0), 1);
}

Test(boxes, one_copies_even_the_pointers_of_a_mapping)
{
    require(FERRY_POINTERS);
    uint32_t *row = scratch_words(1, 0);
    uint64_t seen = 0;
    OK(MAP(ferry_rows(ferry_in(&row, 8), &(ferry_row){.bytes = 4}, 1)));
    OK(copy((ferry_box){{.array = ferry_out(&seen, 8)}, {.array = ferry_present(&row)}, 8, 1, 1}));
    OK(ferry_finish(queue));
    EQUAL(seen, address_on_device(row));
}

Test(boxes, a_buffer_that_is_freed_lasts_until_its_box_is_copied)
{
    ferry_buffer source = new_words(device, 100, 7);
    uint32_t *back = scratch_words(100, 0);
    struct gate *gate = hold_queue(queue);
    OK(copy(
        (ferry_box){{.array = ferry_out(back, 400)}, {.array = ferry_at(source, 0)}, 40, 10, 1}));
    OK(ferry_free(source));
    gate_open_when_blocked(gate);
    new_words(device, 100, 0);
    OK(ferry_finish(queue));
    ALL_WORDS(back, 100, 7);
}
