/* What a pipeline does with time: the bound on latency, and the figures of each part. */
#include "support/fixture.h"
#include "support/stream.h"

#include <fcntl.h>
#include <unistd.h>

SUITE(pipeline_timing);

Test(pipeline_timing, with_a_bound_whole_items_go_on_from_an_idle_pipe)
{
    ferry_pipeline *pipeline =
        triple_pipeline(SIZED(ferry_pipeline_options, .chunk_items = 1000, .max_latency = 0.005));
    const uint32_t *in = scratch_noise(20, 1);
    struct memory_endpoint out = {.bytes = scratch_zeros(20), .size = 20};
    int ends[2];
    EQUAL(pipe(ends), 0);
    ferry_signal done = start_run(pipeline, ferry_from_fd(ends[0]), to_memory_endpoint(&out));

    /* Half an item is nothing to send, however long it waits. */
    const uint8_t *bytes = (const uint8_t *)in;
    EQUAL(write(ends[1], bytes, 2), 2);
    GIVES(FERRY_PENDING, ferry_wait(done, 0.02));
    EQUAL(out.at, 0);
    EQUAL(write(ends[1], bytes + 2, 8), 8);
    AWAIT(out.at == 8);
    EQUAL(write(ends[1], bytes + 10, 10), 10);
    AWAIT(out.at == 20);
    close(ends[1]);
    OK(ferry_wait(done, FERRY_FOREVER));
    SAME_BYTES(out.bytes, tripled(in, 5), 20);
    EQUAL(pipeline_info(pipeline).chunks, 2);
}

Test(pipeline_timing, a_trickle_does_not_put_off_the_bound)
{
    ferry_pipeline *pipeline = new_pipeline(SIZED(ferry_pipeline_options, .stage = stage_nothing,
                                                  .chunk_items = 4 * MIB, .max_latency = 0.1));
    int ends[2];
    EQUAL(pipe(ends), 0);
    ferry_signal done = start_run(pipeline, ferry_from_fd(ends[0]), ferry_to_nothing());

    /* At this rate the chunk would not fill before the test's timeout. */
    size_t sent = 0;
    for (; pipeline_info(pipeline).chunks == 0; sent++, nap())
        EQUAL(write(ends[1], "x", 1), 1);
    close(ends[1]);
    OK(ferry_wait(done, FERRY_FOREVER));
    EQUAL(pipeline_info(pipeline).bytes_out, sent);
}

Test(pipeline_timing, with_no_bound_or_a_distant_one_only_the_last_chunk_is_short)
{
    const double bounds[] = {0, 3600, FERRY_FOREVER};
    for (size_t i = 0; i < COUNT(bounds); i++) {
        ferry_pipeline *pipeline =
            new_pipeline(SIZED(ferry_pipeline_options, .stage = stage_nothing, .chunk_items = 4,
                               .max_latency = bounds[i]));
        struct memory_endpoint out = {.bytes = scratch_zeros(8), .size = 8};
        int ends[2];
        EQUAL(pipe(ends), 0);
        ferry_signal done = start_run(pipeline, ferry_from_fd(ends[0]), to_memory_endpoint(&out));
        EQUAL(write(ends[1], "abcdef", 6), 6);
        AWAIT(out.at >= 4);
        GIVES(FERRY_PENDING, ferry_wait(done, 0.02));
        EQUAL(out.at, 4);
        close(ends[1]);
        OK(ferry_wait(done, FERRY_FOREVER));
        SAME_BYTES(out.bytes, "abcdef", 7);
    }
}

Test(pipeline_timing, with_any_bound_what_a_callback_returns_goes_on_at_once)
{
    ferry_pipeline *pipeline =
        triple_pipeline(SIZED(ferry_pipeline_options, .chunk_items = 1000, .max_latency = 3600));
    uint32_t *words = scratch_noise(40, 1);
    struct memory_endpoint in = {
        .bytes = (uint8_t *)words, .size = 40, .max_read = 10, .gate = gate_new(), .gate_at = 10};
    struct memory_endpoint out = {.bytes = scratch_zeros(40), .size = 40};
    ferry_signal done = start_run(pipeline, from_memory_endpoint(&in), to_memory_endpoint(&out));
    AWAIT(out.at == 8);
    gate_open(in.gate);
    OK(ferry_wait(done, FERRY_FOREVER));
    SAME_BYTES(out.bytes, tripled(words, 10), 40);
}

Test(pipeline_timing, with_a_bound_little_is_queued_for_a_sink_that_does_not_keep_up)
{
    enum { DEPTH = 4, PAGE = 4096, BYTES = 15 * PAGE };
    ferry_pipeline *pipeline = new_pipeline(
        SIZED(ferry_pipeline_options, .stage = stage_nothing, .depth = DEPTH, .max_latency = 0.02));
    const uint8_t *in = scratch_noise(BYTES, 1);
    struct memory_endpoint out = {.bytes = scratch_zeros(BYTES), .size = BYTES, .gate = gate_new()};
    int ends[2];
    EQUAL(pipe(ends), 0);
    int size = fcntl(ends[0], F_GETPIPE_SZ);
    if (size < BYTES)
        cr_skip_test("this user's pipes are small");
    EQUAL(write(ends[1], in, BYTES), BYTES);
    close(ends[1]);

    ferry_signal done = start_run(pipeline, ferry_from_fd(ends[0]), to_memory_endpoint(&out));
    gate_await(out.gate);
    AWAIT(pipeline_info(pipeline).bytes_in >= DEPTH * PAGE);
    EQUAL(pipeline_info(pipeline).bytes_in, DEPTH * PAGE);
    gate_open(out.gate);
    OK(ferry_wait(done, FERRY_FOREVER));
    SAME_BYTES(out.bytes, in, BYTES);
    EQUAL(fcntl(ends[0], F_GETPIPE_SZ), size);
}

Test(pipeline_timing, figures_are_of_the_last_run_and_stand_still_after_it)
{
    ferry_pipeline *pipeline =
        new_pipeline(SIZED(ferry_pipeline_options, .stage = stage_nothing, .item_bytes = 4,
                           .out_item_bytes = 2, .chunk_items = 10, .depth = 5));
    ferry_pipeline_info info = pipeline_info(pipeline);
    EQUAL(info.chunk_items, 10);
    EQUAL(info.depth, 5);
    EQUAL(info.slowest, FERRY_PART_NONE);
    HOLDS(info.chunks == 0 && info.bytes_in == 0 && info.bytes_out == 0 && info.seconds == 0);

    const uint32_t *in = scratch_words(1000, 1);
    OK(run(pipeline, ferry_from_memory(in, 4000), ferry_to_nothing()));
    OK(run(pipeline, ferry_from_memory(in, 100), ferry_to_nothing()));
    info = pipeline_info(pipeline);
    EQUAL(info.chunks, 3);
    EQUAL(info.bytes_in, 100);
    EQUAL(info.bytes_out, 50);
    HOLDS(info.seconds > 0 && info.slowest != FERRY_PART_NONE);
    nap();
    HOLDS(pipeline_info(pipeline).seconds == info.seconds);
}

/* One part was kept waiting for `slow` seconds. The others had next to nothing to do. */
static bool stands_out(ferry_pipeline *pipeline, ferry_signal done, ferry_part part, double slow)
{
    OK(ferry_wait(done, FERRY_FOREVER));
    ferry_pipeline_info info = pipeline_info(pipeline);
    const double seconds[] = {[FERRY_PART_SOURCE] = info.source_seconds,
                              [FERRY_PART_DEVICE] = info.device_seconds,
                              [FERRY_PART_SINK] = info.sink_seconds};
    HOLDS(seconds[part] <= info.seconds);

    /* If the other parts counted their waits for the slow part, their times would equal its time.
     */
    for (ferry_part other = FERRY_PART_SOURCE; other <= FERRY_PART_SINK; other++)
        if (other != part && seconds[other] >= 0.8 * seconds[part])
            return false;
    EQUAL(info.slowest, part);
    return seconds[part] >= 0.8 * slow;
}

/* A busy machine can stall any part, so the wait grows until it dwarfs such a stall. A part whose
 * time is counted wrongly fails however long the wait is. */
static void check_at_some_length(bool (*is_named)(double slow))
{
    HOLDS(is_named(0.05) || is_named(0.5) || is_named(5));
}

static void hold_up(struct gate *gate, ferry_signal done, double slow)
{
    gate_await(gate);
    GIVES(FERRY_PENDING, ferry_wait(done, slow));
    gate_open(gate);
}

static ferry_status stage_at_gate(ferry_chunk *chunk, void *gate)
{
    return gate && chunk->first == 0 ? gate_enqueue(gate, chunk->queue, NULL) : FERRY_OK;
}

static ferry_pipeline *small_pipeline(struct gate *gate)
{
    return new_pipeline(SIZED(ferry_pipeline_options, .stage = stage_at_gate, .user = gate,
                              .chunk_items = 8, .depth = 2));
}

static bool source_is_named(double slow)
{
    ferry_pipeline *pipeline = small_pipeline(NULL);
    int ends[2];
    EQUAL(pipe(ends), 0);
    ferry_signal done = start_run(pipeline, ferry_from_fd(ends[0]), ferry_to_nothing());
    EQUAL(write(ends[1], "12345678", 8), 8);
    AWAIT(pipeline_info(pipeline).chunks == 1);
    GIVES(FERRY_PENDING, ferry_wait(done, slow));
    close(ends[1]);
    return stands_out(pipeline, done, FERRY_PART_SOURCE, slow);
}

Test(pipeline_timing, a_slow_source_is_named_even_if_it_is_an_idle_pipe)
{
    check_at_some_length(source_is_named);
}

static bool kernel_is_named(double slow)
{
    struct gate *gate = gate_new_on(device);
    ferry_pipeline *pipeline = small_pipeline(gate);
    ferry_signal done =
        start_run(pipeline, ferry_from_memory(scratch_zeros(40), 40), ferry_to_nothing());
    hold_up(gate, done, slow);
    return stands_out(pipeline, done, FERRY_PART_DEVICE, slow);
}

Test(pipeline_timing, a_slow_kernel_is_named)
{
    require_no_simulator("a copy during a kernel");
    check_at_some_length(kernel_is_named);
}

static bool sink_is_named(double slow)
{
    ferry_pipeline *pipeline = small_pipeline(NULL);
    struct memory_endpoint out = {.bytes = scratch_zeros(40), .size = 40, .gate = gate_new()};
    ferry_signal done =
        start_run(pipeline, ferry_from_memory(scratch_zeros(40), 40), to_memory_endpoint(&out));
    hold_up(out.gate, done, slow);
    return stands_out(pipeline, done, FERRY_PART_SINK, slow);
}

Test(pipeline_timing, a_slow_sink_is_named)
{
    check_at_some_length(sink_is_named);
}
