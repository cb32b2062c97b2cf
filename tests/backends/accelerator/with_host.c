/* Tests copies between the device under test and a `host` device. The two may share no memory. */
#include "buffers.h"
#include "support/stream.h"

#include <stdlib.h>
#include <string.h>

static ferry_device *host;
static ferry_queue *host_queue;

static void set_up(void)
{
    fixture_set_up();
    setenv("FERRY_DEVICE", "host", 1);
    host = open_device(NULL);
    host_queue = new_queue(host);
}

SUITE_WITH(with_host, set_up);

Test(with_host, a_copy_goes_either_way_on_either_queue)
{
    const size_t sizes[] = {1, 4099, beyond_the_ring()};
    for (size_t i = 0; i < 2 * COUNT(sizes); i++) {
        size_t bytes = sizes[i / 2];
        ferry_queue *out = i % 2 ? queue : host_queue, *back = i % 2 ? host_queue : queue;
        const uint8_t *noise = scratch_noise(bytes + 3, i);
        ferry_buffer buffers[] = {new_holding(host, noise, bytes + 3),
                                  new_buffer(ferry_device_pool(device), bytes + 5),
                                  new_buffer(ferry_device_pool(host), bytes)};
        ferry_signal sent;
        OK(ferry_copy(out, buffers[1], 5, buffers[0], 3, bytes, &sent));
        OK(ferry_after(back, sent));
        OK(ferry_copy(back, buffers[2], 0, buffers[1], 5, bytes, NULL));
        OK(ferry_finish(back));
        SAME_BYTES(host_address(buffers[2]), noise + 3, bytes);
        for (size_t j = 0; j < COUNT(buffers); j++)
            OK(ferry_free(buffers[j]));
    }
}

Test(with_host, copies_and_kernels_keep_their_order)
{
    enum { N = 500, ROUNDS = 20 };
    ferry_kernel *add = portable_kernel(device, "add");
    ferry_buffer here = new_words(device, N, 0), there = new_words(host, N, 100);
    for (int i = 0; i < ROUNDS; i++) {
        OK(ferry_copy(queue, here, 0, there, 0, 4 * N, NULL));
        OK(ferry_launch(queue, add, N, FERRY_ARGS(ferry_at(here, 0), ferry_u32(1), ferry_u64(N)),
                        NULL));
        ferry_queue *back = i % 2 ? queue : host_queue;
        OK(ferry_after(back, mark(queue)));
        OK(ferry_copy(back, there, 0, here, 0, 4 * N, NULL));
        OK(ferry_after(queue, mark(back)));
    }
    OK(ferry_finish(queue));
    ALL_WORDS((uint32_t *)host_address(there), N, 100 + ROUNDS);
}

Test(with_host, a_box_goes_either_way_on_either_queue)
{
    enum { STRIDE = 50, ROW = 21, ROWS = 9, BYTES = STRIDE * ROWS };
    const uint8_t *noise = scratch_noise(BYTES, 1);
    uint8_t expected[BYTES] = {0};
    for (size_t y = 0; y < ROWS; y++)
        memcpy(expected + y * ROW, noise + y * STRIDE + 3, ROW);
    for (int i = 0; i < 4; i++) {
        ferry_device *source = i % 2 ? host : device, *target = i % 2 ? device : host;
        ferry_queue *on = i / 2 ? queue : host_queue;
        ferry_buffer to = new_holding(target, scratch_zeros(BYTES), BYTES);
        ferry_box box = {{.array = ferry_at(to, 0)},
                         {ferry_at(new_holding(source, noise, BYTES), 0), 3, .row_stride = STRIDE},
                         ROW,
                         ROWS,
                         0};
        OK(ferry_copy_boxes(on, &box, 1, NULL));
        OK(ferry_finish(on));
        SAME_BYTES(content_of(target == host ? host_queue : queue, to), expected, BYTES);
    }
}

Test(with_host, a_pinned_buffer_is_copied_to_and_from_the_other_device)
{
    const uint8_t *noise = scratch_noise(MIB, 2);
    ferry_buffer from = new_pinned(noise, MIB), to = new_pinned(NULL, MIB);
    ferry_buffer there = new_buffer(ferry_device_pool(host), MIB);
    OK(ferry_copy(host_queue, there, 0, from, 0, MIB, NULL));
    OK(ferry_after(queue, mark(host_queue)));
    OK(ferry_copy(queue, to, 0, there, 0, MIB, NULL));
    OK(ferry_finish(queue));
    SAME_BYTES(host_address(to), noise, MIB);
}

Test(with_host, closing_waits_for_a_copy_on_the_other_queue)
{
    ferry_buffer here = new_words(device, MIB, 6), there = new_words(host, MIB, 0);
    struct gate *gate = hold_queue(host_queue);
    OK(ferry_copy(host_queue, there, 0, here, 0, 4 * MIB, NULL));
    gate_open_when_blocked(gate);
    OK(close_device(device));
    OK(ferry_finish(host_queue));
    ALL_WORDS((uint32_t *)host_address(there), MIB, 6);
}

Test(with_host, a_pipeline_shares_its_chunks_between_the_two)
{
    const size_t bytes = 3 * MIB + 1;
    const uint8_t *noise = scratch_noise(bytes, 3);
    ferry_pipeline *pipeline;
    OK(ferry_pipeline_create(
        (ferry_device *[]){device, host}, 2,
        SIZED(ferry_pipeline_options, .stage = stage_nothing, .chunk_items = 100003), &pipeline));
    const uint8_t *sources[] = {noise, host_address(new_pinned(noise, bytes))};
    uint8_t *sinks[] = {host_address(new_pinned(NULL, bytes)), scratch_zeros(bytes)};
    for (size_t i = 0; i < COUNT(sources); i++) {
        OK(run(pipeline, ferry_from_memory(sources[i], bytes), ferry_to_memory(sinks[i], bytes)));
        SAME_BYTES(sinks[i], noise, bytes);
    }
}
