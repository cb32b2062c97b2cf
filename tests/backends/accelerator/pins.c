/* Tests pinning of the caller's own memory. */
#include "buffers.h"

SUITE(pins);

Test(pins, ranges_may_touch_but_not_share_a_byte)
{
    uint8_t *bytes = scratch_zeros(64 * KIB);
    OK(ferry_pin(device, bytes + 10000, 10000));
    GIVES(FERRY_OVERLAP, ferry_pin(device, bytes + 10000, 10000));
    GIVES(FERRY_OVERLAP, ferry_pin(device, bytes + 9000, 1001));
    GIVES(FERRY_OVERLAP, ferry_pin(device, bytes + 19999, 1000));
    GIVES(FERRY_OVERLAP, ferry_pin(device, bytes + 15000, 1));
    GIVES(FERRY_OVERLAP, ferry_pin(device, bytes, 64 * KIB));
    OK(ferry_pin(device, bytes + 9000, 1000));
    OK(ferry_pin(device, bytes + 20000, 1000));
}

Test(pins, a_buffer_of_a_pinned_pool_outlives_a_pin_of_its_own)
{
    const uint8_t *noise = scratch_noise(MIB, 5);
    uint8_t *address = host_address(new_pinned(noise, MIB));
    OK(ferry_pin(device, address, MIB));
    OK(ferry_unpin(device, address));
    SAME_BYTES(content_of(queue, new_holding(device, address, MIB)), noise, MIB);
}

Test(pins, only_the_start_of_a_range_unpins_it_and_only_once)
{
    uint8_t *bytes = scratch_zeros(10000);
    GIVES(FERRY_NOT_PRESENT, ferry_unpin(device, bytes));
    GIVES(FERRY_NOT_PRESENT, ferry_unpin(device, host_address(new_pinned(NULL, 2 * MIB))));
    for (int round = 0; round < 2; round++) {
        OK(ferry_pin(device, bytes, 10000));
        GIVES(FERRY_NOT_PRESENT, ferry_unpin(device, bytes + 1));
        OK(ferry_unpin(device, bytes));
        GIVES(FERRY_NOT_PRESENT, ferry_unpin(device, bytes));
    }
}

Test(pins, a_range_that_cannot_exist_is_invalid)
{
    uint8_t byte = 0;
    GIVES(FERRY_INVALID, ferry_pin(NULL, &byte, 1));
    GIVES(FERRY_INVALID, ferry_pin(device, NULL, 1));
    GIVES(FERRY_INVALID, ferry_pin(device, &byte, 0));
    GIVES(FERRY_INVALID, ferry_pin(device, &byte, SIZE_MAX));
    GIVES(FERRY_INVALID, ferry_unpin(NULL, &byte));
}

Test(pins, a_transfer_may_lie_inside_a_range_or_cross_its_ends)
{
    const size_t bytes = 3 * MIB;
    const struct {
        size_t offset, bytes;
    } parts[] = {{MIB + 1, MIB}, {MIB + 7, 100}, {5, MIB + 100}, {2 * MIB - 9, MIB}, {0, bytes}};
    uint8_t *from = scratch_noise(bytes, 1), *to = scratch_zeros(bytes);
    ferry_buffer there = new_buffer(ferry_device_pool(device), bytes);
    OK(ferry_pin(device, from + MIB + 1, MIB));
    OK(ferry_pin(device, to + MIB + 1, MIB));
    OK(ferry_pin(device, to + 2 * MIB + 1, 5000));
    for (size_t i = 0; i < COUNT(parts); i++) {
        uint8_t *target = to + parts[i].offset;
        const uint8_t *source =
            from + parts[(i + 1) % COUNT(parts)].offset % (bytes - parts[i].bytes + 1);
        OK(ferry_write(queue, there, 0, source, parts[i].bytes, NULL));
        OK(ferry_read(queue, target, there, 0, parts[i].bytes, NULL));
        OK(ferry_finish(queue));
        SAME_BYTES(target, source, parts[i].bytes);
    }
}

Test(pins, queued_work_outlives_the_pin)
{
    uint8_t *from = scratch_noise(4 * MIB, 2), *to = scratch_zeros(4 * MIB);
    ferry_buffer there = new_buffer(ferry_device_pool(device), 4 * MIB);
    for (int held = 0; held < 2; held++) {
        from[0] = (uint8_t)held;
        OK(ferry_pin(device, from, 4 * MIB));
        OK(ferry_pin(device, to, 4 * MIB));
        struct gate *gate = held ? hold_queue(queue) : gate_new();
        OK(ferry_write(queue, there, 0, from, 4 * MIB, NULL));
        OK(ferry_read(queue, to, there, 0, 4 * MIB, NULL));
        gate_open_when_blocked(gate);
        OK(ferry_unpin(device, from));
        OK(ferry_unpin(device, to));
        gate_open(gate);
        OK(ferry_finish(queue));
        SAME_BYTES(to, from, 4 * MIB);
    }
}

Test(pins, two_devices_may_pin_one_range_and_each_unpins_its_own)
{
    uint8_t *noise = scratch_noise(MIB, 3);
    ferry_device *other = open_device(NULL);
    OK(ferry_pin(device, noise, MIB));
    GIVES(FERRY_NOT_PRESENT, ferry_unpin(other, noise));
    OK(ferry_pin(other, noise, MIB));
    OK(ferry_unpin(device, noise));
    SAME_BYTES(content_of(new_queue(other), new_holding(other, noise, MIB)), noise, MIB);
    OK(ferry_unpin(other, noise));
}

Test(pins, closing_the_device_unpins)
{
    uint8_t *noise = scratch_noise(MIB, 4);
    ferry_device *other = open_device(NULL); /* keeps the driver's context alive */
    OK(ferry_pin(device, noise, MIB));
    OK(close_device(device));
    OK(ferry_pin(other, noise, MIB));
    SAME_BYTES(content_of(new_queue(other), new_holding(other, noise, MIB)), noise, MIB);
}
