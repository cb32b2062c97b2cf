/* Devices keep their tables apart, and their work can still be joined. */
#include "support/mapped.h"

SUITE(several);

Test(several, one_host_array_has_its_own_copy_on_each)
{
    enum { DEVICES = 3 };
    ferry_device *devices[DEVICES] = {device, open_device(NULL), open_device(NULL)};
    ferry_queue *queues[DEVICES];
    uint32_t *x = scratch_words(8, 100);
    for (size_t i = 0; i < DEVICES; i++) {
        device = devices[i];
        queue = queues[i] = new_queue(device);
        HOLDS(!is_mapped(x));
        OK(MAP(ferry_unique(ferry_in(x, 32))));
    }
    for (uint32_t turn = 0; turn < 2 * DEVICES; turn++) {
        uint32_t i = turn < DEVICES ? DEVICES - 1 - turn : turn - DEVICES;
        device = devices[i];
        queue = queues[i];
        OK(add_to(ferry_present(x), 8, i + 1));
        MOVED(32, 0);
    }
    for (uint32_t i = 0; i < DEVICES; i++) {
        device = devices[i];
        queue = queues[i];
        OK(UNMAP(ferry_out(x, 32)));
        NOTHING_IS_MAPPED();
        ALL_WORDS(x, 8, 100 + 2 * (i + 1));
    }
}

Test(several, each_has_its_own_statics)
{
    require(FERRY_STATICS);
    const char *source = "#include <ferry/kernel.h>\nstatic uint32_t calls;\n"
                         "FERRY_KERNEL void k(FERRY_GLOBAL uint32_t *out) { *out = ++calls; }\n";
    ferry_device *other = open_device(NULL);
    ferry_kernel *here, *there;
    OK(ferry_kernel_build(device, source, NULL, &here));
    OK(ferry_kernel_build(other, source, NULL, &there));
    EQUAL(result_of(queue, here), 1);
    EQUAL(result_of(queue, here), 2);
    EQUAL(result_of(new_queue(other), there), 1);
}

Test(several, a_mapping_is_copied_to_another_device_after_a_signal_of_the_first)
{
    ferry_device *other = open_device(NULL);
    ferry_queue *there = new_queue(other);
    uint32_t *x = scratch_words(8, 1);
    ferry_buffer from, to;
    size_t from_offset, to_offset;
    OK(ferry_map(there, FERRY_ARGS(ferry_nocopy(x, 32)), NULL));
    struct gate *gate = hold_queue(queue);
    OK(MAP(ferry_in(x, 32)));
    OK(add_to(ferry_present(x), 8, 4));
    OK(ferry_lookup(device, x, &from, &from_offset));
    OK(ferry_lookup(other, x, &to, &to_offset));
    OK(ferry_after(there, mark(queue)));
    OK(ferry_copy(there, to, to_offset, from, from_offset, 32, NULL));
    OK(UNMAP(ferry_present(x)));
    OK(ferry_unmap(there, FERRY_ARGS(ferry_out(x, 32)), NULL));
    gate_open(gate);
    OK(ferry_finish(there));
    ALL_WORDS(x, 8, 5);
}

Test(several, a_copy_of_megabytes_between_two_arrives_whole)
{
    const size_t bytes = 4 * MIB + 5;
    ferry_device *other = open_device(NULL);
    ferry_buffer near = new_buffer(ferry_device_pool(device), bytes + 1);
    ferry_buffer far = new_buffer(ferry_device_pool(other), bytes + 3);
    char *sent = scratch_noise(bytes, 1), *seen = scratch_zeros(bytes);
    OK(ferry_write(queue, near, 1, sent, bytes, NULL));
    OK(ferry_copy(queue, far, 3, near, 1, bytes, NULL));
    OK(ferry_finish(queue));

    ferry_queue *there = new_queue(other);
    OK(ferry_read(there, seen, far, 3, bytes, NULL));
    OK(ferry_finish(there));
    SAME_BYTES(seen, sent, bytes);
}

Test(several, a_box_goes_between_two_from_a_queue_of_either_but_not_of_a_third)
{
    ferry_device *other = open_device(NULL);
    ferry_queue *there = new_queue(other);
    ferry_buffer near = new_words(device, 6, 1), far = new_words(other, 3, 2);
    ferry_box box = {{ferry_at(near, 0), .row_stride = 12}, {.array = ferry_at(far, 0)}, 4, 2, 0};
    OK(ferry_copy_boxes(queue, &box, 1, NULL));
    box.to.x = 8;
    OK(ferry_copy_boxes(there, &box, 1, NULL));
    GIVES(FERRY_INVALID, ferry_copy_boxes(new_queue(open_device(NULL)), &box, 1, NULL));
    OK(ferry_finish(there));
    for (size_t i = 0; i < 6; i++)
        EQUAL(word_at(near, i), i % 3 == 1 ? 1 : 2);
}

Test(several, closing_one_waits_for_the_box_that_another_reads_from_it)
{
    ferry_device *other = open_device(NULL);
    ferry_buffer near = new_words(device, 2, 1), far = new_words(other, 2, 2);
    ferry_box box = {{.array = ferry_at(near, 0)}, {.array = ferry_at(far, 0)}, 4, 2, 0};
    struct gate *gate = hold_queue(queue);
    OK(ferry_copy_boxes(queue, &box, 1, NULL));
    gate_open_when_blocked(gate);
    OK(close_device(other));
    HOLDS(gate_is_open(gate));
    EQUAL(word_at(near, 1), 2);
}

Test(several, a_copy_between_two_cpu_devices_does_not_go_by_way_of_the_host)
{
    require(FERRY_HOST_VISIBLE);
    ferry_device *other = open_device(NULL);
    ferry_buffer from = new_words(other, 1000, 5), to = new_words(device, 1000, 0);
    uint64_t sent = device_info(device).bytes_to_device;
    OK(ferry_copy(queue, to, 0, from, 0, 4000, NULL));
    OK(ferry_finish(queue));
    EQUAL(device_info(device).bytes_to_device, sent);
    EQUAL(device_info(other).bytes_to_host + device_info(device).bytes_to_host, 0);
    EQUAL(word_at(to, 999), 5);
}
