/* Tests that the rules for host memory still hold when copies go through the staging ring. */
#include "buffers.h"

#include <string.h>

SUITE(staging);

Test(staging, a_transfer_may_be_larger_than_the_ring)
{
    const size_t large = beyond_the_ring();
    uint8_t *from = scratch_noise(large + 1, 1), *to = scratch_zeros(large + 4);
    ferry_buffer there = new_buffer(ferry_device_pool(device), large + 5);
    OK(ferry_write(queue, there, 5, from + 1, large, NULL));
    OK(ferry_read(queue, to + 3, there, 5, large, NULL));
    OK(ferry_finish(queue));
    SAME_BYTES(to + 3, from + 1, large);
    EQUAL(to[2] | to[large + 3], 0);
}

Test(staging, queues_copy_ranges_of_all_sizes_both_ways_at_once)
{
    const size_t large = beyond_the_ring();
    uint8_t *from = scratch_noise(large, 2), *to = scratch_zeros(large);
    ferry_buffer there = new_buffer(ferry_device_pool(device), large);
    ferry_queue *up[] = {queue, new_queue(device)}, *down = new_queue(device);
    uint64_t state = 2;
    for (size_t at = 0, bytes, i = 0; at < large; at += bytes, i++) {
        bytes = 1 + random_next(&state) % ((size_t)1 << i % 23);
        bytes = bytes < large - at ? bytes : large - at;
        ferry_signal sent;
        OK(ferry_write(up[i % 2], there, at, from + at, bytes, &sent));
        OK(ferry_after(down, sent));
        OK(ferry_read(down, to + at, there, at, bytes, NULL));
    }
    OK(ferry_finish(down));
    SAME_BYTES(to, from, large);
}

Test(staging, a_box_may_have_many_rows_or_rows_larger_than_a_staging_buffer)
{
    const size_t bytes = beyond_the_ring(), rows[] = {bytes / 2 - 9, 5003};
    uint8_t *from = scratch_noise(bytes, 3), *to = scratch_zeros(bytes);
    ferry_box_side packed = {.array = ferry_at(new_buffer(ferry_device_pool(device), bytes), 0)};
    for (size_t i = 0; i < COUNT(rows); i++) {
        size_t row = rows[i], count = bytes / (row + 7);
        ferry_box boxes[] = {
            {packed, {ferry_in(from, bytes), .row_stride = row + 7}, row, count, 0},
            {{ferry_out(to, bytes), .row_stride = row + 1}, packed, row, count, 0},
        };
        memset(to, 0, bytes);
        OK(ferry_copy_boxes(queue, boxes, COUNT(boxes), NULL));
        OK(ferry_finish(queue));
        for (size_t y = 0; y < count; y++) {
            SAME_BYTES(to + y * (row + 1), from + y * (row + 7), row);
            EQUAL(to[y * (row + 1) + row], 0);
        }
    }
}

/* Copies one buffer to another through `host`, with a download on one queue and an upload on the
 * other. A second download then overwrites `host`, which the upload must not see. */
static void relay(ferry_queue *down, ferry_queue *up, uint8_t *host, size_t bytes, bool held)
{
    const uint8_t *noise = scratch_noise(bytes + 1, bytes + held);
    ferry_buffer from = new_holding(device, noise, bytes + 1);
    ferry_buffer to = new_buffer(ferry_device_pool(device), bytes);
    ferry_signal signal;
    struct gate *gate = held ? hold_queue(down) : gate_new();
    OK(ferry_read(down, host, from, 0, bytes, &signal));
    if (up != down)
        OK(ferry_after(up, signal));
    OK(ferry_write(up, to, 0, host, bytes, &signal));
    if (up != down)
        OK(ferry_after(down, signal));
    OK(ferry_read(down, host, from, 1, bytes, NULL));
    gate_open(gate);
    SAME_BYTES(content_of(down, to), noise, bytes);
    SAME_BYTES(host, noise + 1, bytes);
    OK(ferry_free(from));
    OK(ferry_free(to));
}

static void relay_each_way(ferry_queue *up)
{
    const size_t sizes[] = {4, 70001, beyond_the_ring() / 8}, most = sizes[COUNT(sizes) - 1];
    uint8_t *hosts[] = {scratch_zeros(most), host_address(new_pinned(NULL, most)),
                        scratch_zeros(most)};
    OK(ferry_pin(device, hosts[2], most));
    for (size_t i = 0; i < COUNT(hosts); i++) {
        for (size_t j = 0; j < COUNT(sizes); j++)
            relay(queue, up, hosts[i], sizes[j], false);
        relay(queue, up, hosts[i], sizes[1], true);
    }
}

Test(staging, an_upload_sends_what_the_download_before_it_brought)
{
    relay_each_way(queue);
}

Test(staging, an_upload_sends_what_a_download_that_it_waits_for_brought)
{
    relay_each_way(new_queue(device));
}

Test(staging, an_upload_sees_a_download_that_it_waits_for_at_second_hand)
{
    enum { BYTES = 3000001 };
    const uint8_t *noise = scratch_noise(BYTES, 4);
    uint8_t *host = scratch_zeros(BYTES);
    ferry_buffer from = new_holding(device, noise, BYTES), to = new_holding(device, host, BYTES);
    ferry_queue *between = new_queue(device), *up = new_queue(device);
    struct gate *gate = hold_queue(queue);
    OK(ferry_read(queue, host, from, 0, BYTES, NULL));
    OK(ferry_after(between, mark(queue)));
    OK(ferry_fill(between, from, 0, BYTES, "x", 1, NULL));
    OK(ferry_after(up, mark(between)));
    OK(ferry_write(up, to, 0, host + 1, BYTES - 1, NULL));
    gate_open(gate);
    SAME_BYTES(content_of(up, to), noise + 1, BYTES - 1);
}

Test(staging, launches_in_a_row_pass_a_host_range_on)
{
    ferry_kernel *add = portable_kernel(device, "add");
    uint32_t *hosts[] = {scratch_words(100, 0), buffer_info(new_pinned(NULL, 400)).host_address};
    for (size_t i = 0; i < 2 * 20; i++)
        OK(ferry_launch(queue, add, 100,
                        FERRY_ARGS(ferry_inout(hosts[i / 20], 400), ferry_u32(1), ferry_u64(100)),
                        NULL));
    OK(ferry_finish(queue));
    ALL_WORDS(hosts[0], 100, 20);
    ALL_WORDS(hosts[1], 100, 20);
}

Test(staging, the_later_of_two_downloads_wins_though_only_it_is_direct)
{
    const size_t bytes = 4 * MIB;
    uint32_t *host = scratch_words(bytes / 4, 0);
    ferry_buffer ones = new_words(device, bytes / 4, 1), twos = new_words(device, 1024, 2);
    uint32_t *last = host + bytes / 4 - 1024;
    OK(ferry_pin(device, last, 4096));
    OK(ferry_read(queue, host, ones, 0, bytes, NULL));
    OK(ferry_read(queue, last, twos, 0, 4096, NULL));
    OK(ferry_finish(queue));
    ALL_WORDS(host, bytes / 4 - 1024, 1);
    ALL_WORDS(last, 1024, 2);
}

Test(staging, a_cancelled_transfer_has_left_the_memory_alone_when_it_ends)
{
    const size_t bytes = beyond_the_ring() / 4 * 4;
    uint32_t *host = scratch_words(bytes / 4, 0);
    ferry_buffer there = new_words(device, bytes / 4, 1);
    ferry_signal first, last;
    OK(ferry_read(queue, host, there, 0, 4, &first));
    for (int i = 0; i < 4; i++)
        OK(ferry_read(queue, host, there, 0, bytes, &last));
    OK(ferry_wait(first, FERRY_FOREVER));
    OK(ferry_cancel(queue));
    ferry_status status = ferry_wait(last, FERRY_FOREVER);
    HOLDS(status == FERRY_CANCELLED || status == FERRY_OK);
    memset(host, 0, bytes);
    OK(ferry_queue_reset(queue));
    ALL_WORDS((uint32_t *)content_of(queue, there), bytes / 4, 1);
    ALL_WORDS(host, bytes / 4, 0);
}
