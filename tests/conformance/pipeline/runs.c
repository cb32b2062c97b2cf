/* A run's life: its parts overlap, and it can be cancelled, fail, and be followed by another. */
#include "support/fixture.h"
#include "support/stream.h"

#include <pthread.h>
#include <string.h>
#include <unistd.h>

enum { CHUNK_ITEMS = 64, CHUNK_BYTES = 4 * CHUNK_ITEMS, DEPTH = 3, BYTES = 100 * CHUNK_BYTES };

static ferry_pipeline *pipeline;
static struct memory_endpoint source, sink;
static const uint32_t *expected;

/* The stage of chunk 51 passes one gate, and enqueues the other. */
static struct gate *stage_gate, *work_gate;
static atomic_uint stages;

static ferry_status gated_stage(ferry_chunk *chunk, void *kernels)
{
    stages++;
    ferry_status status = FERRY_OK;
    if (chunk->first == 51 * CHUNK_ITEMS && stage_gate)
        status = gate_pass(stage_gate);
    if (chunk->first == 51 * CHUNK_ITEMS && work_gate)
        status = gate_enqueue(work_gate, chunk->queue, NULL);
    return status == FERRY_OK ? stage_triple(chunk, kernels) : status;
}

static void set_up(void)
{
    fixture_set_up();
    stage_gate = work_gate = NULL;
    stages = 0;
    pipeline = triple_pipeline(SIZED(ferry_pipeline_options, .stage = gated_stage,
                                     .chunk_items = CHUNK_ITEMS, .depth = DEPTH));
    uint32_t *in = scratch_noise(BYTES, 1);
    expected = tripled(in, BYTES / 4);
    source = (struct memory_endpoint){
        .bytes = (uint8_t *)in, .size = BYTES, .gate_at = 52 * CHUNK_BYTES};
    sink = (struct memory_endpoint){
        .bytes = scratch_zeros(BYTES), .size = BYTES, .gate_at = 50 * CHUNK_BYTES};
}

SUITE_WITH(pipeline_runs, set_up);

/* Where a run can be stopped: in each callback, and in a chunk's work. */
static struct gate **const places[] = {&source.gate, &stage_gate, &work_gate, &sink.gate};

static ferry_signal start(void)
{
    source.at = sink.at = 0;
    memset(sink.bytes, 0, BYTES);
    return start_run(pipeline, from_memory_endpoint(&source), to_memory_endpoint(&sink));
}

static void check_whole(ferry_signal done)
{
    OK(ferry_wait(done, FERRY_FOREVER));
    EQUAL(sink.at, BYTES);
    SAME_BYTES(sink.bytes, expected, BYTES);
}

static void check_prefix_and_another_run(void)
{
    AT_MOST(sink.at, 52 * CHUNK_BYTES + DEPTH * CHUNK_BYTES);
    SAME_BYTES(sink.bytes, expected, sink.at);
    EQUAL(pipeline_info(pipeline).bytes_out, sink.at);
    source.gate = sink.gate = stage_gate = work_gate = NULL;
    check_whole(start());
}

/* cupy/cupy#1692 */
Test(pipeline_runs, source_kernel_and_sink_are_all_at_work_at_once)
{
    require_no_simulator("a copy during a kernel");
    struct gate *gates[] = {sink.gate = gate_new(), work_gate = gate_new_on(device),
                            source.gate = gate_new()};
    ferry_signal done = start();
    for (size_t i = 0; i < COUNT(gates); i++)
        gate_await(gates[i]);
    for (size_t i = 0; i < COUNT(gates); i++)
        gate_open(gates[i]);
    check_whole(done);
}

Test(pipeline_runs, a_stopped_sink_leaves_depth_chunks_in_flight_and_the_figures_show_it)
{
    sink.gate = gate_new();
    ferry_signal done = start();
    AWAIT(stages >= 50 + DEPTH);
    gate_await(sink.gate);
    GIVES(FERRY_PENDING, ferry_wait(done, 0.02));
    EQUAL(stages, 50 + DEPTH);

    ferry_pipeline_info info = pipeline_info(pipeline);
    EQUAL(info.chunks, 50);
    EQUAL(info.bytes_out, 50 * CHUNK_BYTES);
    EQUAL(info.bytes_in, (50 + DEPTH) * CHUNK_BYTES);
    HOLDS(info.seconds >= 0.02);
    gate_open(sink.gate);
    check_whole(done);
}

Test(pipeline_runs, a_second_is_busy_until_the_first_has_ended)
{
    source.gate = gate_new();
    ferry_signal first = start(), second;
    GIVES(FERRY_BUSY,
          ferry_pipeline_run(pipeline, ferry_from_nothing(1), ferry_to_nothing(), &second));
    GIVES(FERRY_BUSY, ferry_wait(second, 0));
    gate_open(source.gate);
    check_whole(first);
    for (int i = 0; i < 200; i++)
        OK(run(pipeline, ferry_from_nothing(1), ferry_to_nothing()));
}

Test(pipeline_runs, a_queue_can_wait_for_one)
{
    ferry_buffer copy = new_buffer(ferry_device_pool(device), BYTES);
    sink.gate = gate_new();
    OK(ferry_after(queue, start()));
    OK(ferry_write(queue, copy, 0, sink.bytes, BYTES, NULL));
    gate_open(sink.gate);
    EQUAL(word_at(copy, BYTES / 4 - 1), expected[BYTES / 4 - 1]);
}

Test(pipeline_runs, a_failure_anywhere_leaves_a_correct_prefix_and_a_working_pipeline)
{
    for (size_t i = 0; i < COUNT(places); i++) {
        gate_open_with(*places[i] = gate_new(), FERRY_NOT_PRESENT);
        ferry_signal failed = start();
        GIVES(FERRY_NOT_PRESENT, ferry_wait(failed, FERRY_FOREVER));
        check_prefix_and_another_run();
        GIVES(FERRY_NOT_PRESENT, ferry_wait(failed, 0));
    }
}

Test(pipeline_runs, pending_from_a_callback_is_a_failure_too)
{
    for (size_t i = 0; i < COUNT(places); i++) {
        gate_open_with(*places[i] = gate_new(), FERRY_PENDING);
        GIVES(FERRY_INVALID, ferry_wait(start(), FERRY_FOREVER));
        check_prefix_and_another_run();
    }
}

static ferry_status launch_wrongly(ferry_chunk *chunk, void *kernels)
{
    return ferry_launch(chunk->queue, *(ferry_kernel **)kernels, 1, NULL, 0, NULL);
}

Test(pipeline_runs, a_stage_that_is_refused_passes_on_the_message)
{
    pipeline = triple_pipeline(SIZED(ferry_pipeline_options, .stage = launch_wrongly));
    GIVES(FERRY_INVALID, ferry_wait(start(), FERRY_FOREVER));
    ERROR_SAYS("triple_plus_one");
    EQUAL(sink.at, 0);
}

Test(pipeline_runs, close_gives_the_failure_of_one_that_nobody_waited_for)
{
    gate_open_with(sink.gate = gate_new(), FERRY_NOT_PRESENT);
    start();

    /* Another run is accepted only once the first has ended. */
    AWAIT(ferry_pipeline_run(pipeline, ferry_from_nothing(0), ferry_to_nothing(), NULL) ==
          FERRY_OK);
    GIVES(FERRY_NOT_PRESENT, close_device(device));
}

static void check_cancel_waits_at(struct gate *gate)
{
    ferry_signal done = start();
    gate_await(gate);
    OK(ferry_pipeline_cancel(pipeline));
    GIVES(FERRY_PENDING, ferry_wait(done, 0.01));
    gate_open(gate);
    GIVES(FERRY_CANCELLED, ferry_wait(done, FERRY_FOREVER));
    check_prefix_and_another_run();
}

Test(pipeline_runs, cancel_returns_at_once_and_the_signal_waits_for_a_callback)
{
    for (size_t i = 0; i < COUNT(places); i++)
        check_cancel_waits_at(*places[i] = gate_new());
}

Test(pipeline_runs, cancel_returns_at_once_and_the_signal_waits_for_a_kernel)
{
    check_cancel_waits_at(work_gate = gate_new_on(device));
}

Test(pipeline_runs, cancel_between_runs_does_nothing)
{
    OK(ferry_pipeline_cancel(pipeline));
    ferry_signal done = start();
    check_whole(done);
    OK(ferry_pipeline_cancel(pipeline));
    OK(ferry_wait(done, 0));
    check_whole(start());
}

/* Starts a run that takes one chunk from a pipe, and then finds the pipe idle. */
static ferry_signal start_on_an_idle_pipe(int ends[2])
{
    EQUAL(pipe(ends), 0);
    EQUAL(write(ends[1], source.bytes, CHUNK_BYTES), CHUNK_BYTES);
    ferry_signal done = start_run(pipeline, ferry_from_fd(ends[0]), to_memory_endpoint(&sink));
    AWAIT(sink.at == CHUNK_BYTES);
    return done;
}

static void check_nobody_reads(const int ends[2])
{
    char letter = 0;
    EQUAL(write(ends[1], "x", 1), 1);
    EQUAL(read(ends[0], &letter, 1), 1);
    EQUAL(letter, 'x');
}

Test(pipeline_runs, cancel_ends_a_wait_on_an_idle_pipe)
{
    int ends[2];
    ferry_signal done = start_on_an_idle_pipe(ends);
    OK(ferry_pipeline_cancel(pipeline));
    GIVES(FERRY_CANCELLED, ferry_wait(done, FERRY_FOREVER));
    check_nobody_reads(ends);
    check_prefix_and_another_run();
}

Test(pipeline_runs, destroy_ends_a_wait_on_an_idle_pipe_and_returns_the_buffers)
{
    int ends[2];
    ferry_signal done = start_on_an_idle_pipe(ends);
    AT_MOST(DEPTH, pool_info(ferry_device_pool(device)).buffers);
    OK(ferry_pipeline_destroy(pipeline));
    GIVES(FERRY_CANCELLED, ferry_wait(done, 0));
    check_nobody_reads(ends);
    EQUAL(pool_info(ferry_device_pool(device)).buffers, 0);
}

Test(pipeline_runs, destroy_ends_a_wait_on_a_full_pipe)
{
    require_speed();
    int ends[2];
    EQUAL(pipe(ends), 0);
    pipeline = triple_pipeline(SIZED(ferry_pipeline_options, .chunk_items = MIB));
    ferry_signal done = start_run(pipeline, ferry_from_nothing(UINT64_MAX), ferry_to_fd(ends[1]));

    /* The first chunk has begun to arrive, and is larger than any pipe. */
    EQUAL(read(ends[0], &(char){0}, 1), 1);
    OK(ferry_pipeline_destroy(pipeline));
    GIVES(FERRY_CANCELLED, ferry_wait(done, 0));
}

Test(pipeline_runs, destroy_waits_for_a_callback)
{
    sink.gate = gate_new();
    start();
    gate_await(sink.gate);
    gate_open_when_blocked(sink.gate);
    OK(ferry_pipeline_destroy(pipeline));
    HOLDS(gate_is_open(sink.gate));
}

Test(pipeline_runs, closing_any_of_its_devices_destroys_a_pipeline)
{
    OK(ferry_pipeline_destroy(pipeline));
    ferry_device *devices[] = {device, open_device(NULL)};
    OK(ferry_pipeline_create(
        devices, 2,
        SIZED(ferry_pipeline_options, .stage = stage_nothing, .chunk_items = CHUNK_BYTES),
        &pipeline));
    int ends[2];
    ferry_signal done = start_on_an_idle_pipe(ends);
    OK(close_device(devices[1]));

    /* The signal is the first device's, so it is not stale. */
    GIVES(FERRY_CANCELLED, ferry_wait(done, 0));
    check_nobody_reads(ends);
    EQUAL(pool_info(ferry_device_pool(device)).buffers, 0);
}

static ferry_signal own_run;
static atomic_uint refusals;

static ferry_status wait_for_own_run(void *gate)
{
    gate_pass(gate);
    refusals += ferry_wait(own_run, FERRY_FOREVER) == FERRY_BUSY;
    refusals += ferry_finish(queue) == FERRY_BUSY;
    refusals += ferry_pipeline_destroy(pipeline) == FERRY_BUSY;
    refusals += ferry_close(device) == FERRY_BUSY;
    return ferry_pipeline_describe(pipeline, SIZED(ferry_pipeline_info));
}

static ferry_status waiting_source(void *to, size_t capacity, size_t *bytes, void *gate)
{
    (void)capacity;
    *(char *)to = 'x';
    *bytes = refusals == 0;
    return *bytes ? wait_for_own_run(gate) : FERRY_OK;
}

static ferry_status waiting_stage(ferry_chunk *chunk, void *gate)
{
    ferry_status status = wait_for_own_run(gate);
    return status == FERRY_OK ? ferry_call(chunk->queue, wait_for_own_run, gate, NULL) : status;
}

static ferry_status waiting_sink(const void *from, size_t bytes, void *gate)
{
    (void)from, (void)bytes;
    return wait_for_own_run(gate);
}

Test(pipeline_runs, every_callback_that_waits_for_its_own_run_is_busy)
{
    struct gate *gate = gate_new();
    pipeline = new_pipeline(SIZED(ferry_pipeline_options, .stage = waiting_stage, .user = gate));
    own_run = start_run(pipeline, ferry_from_callback(waiting_source, gate),
                        ferry_to_callback(waiting_sink, gate));
    OK(ferry_after(queue, own_run));
    mark(queue);
    gate_open(gate);
    OK(ferry_finish(queue));
    EQUAL(refusals, 4 * 4);
    EQUAL(pipeline_info(pipeline).bytes_out, 1);
}

static ferry_status finish_then_cancel(ferry_chunk *chunk, void *kernels)
{
    ferry_status status = stage_triple(chunk, kernels);
    if (status == FERRY_OK)
        status = ferry_finish(chunk->queue);
    if (status == FERRY_OK && chunk->first == 5 * CHUNK_ITEMS)
        status = ferry_pipeline_cancel(pipeline);
    return status;
}

Test(pipeline_runs, a_stage_may_wait_for_its_own_work_and_cancel_its_own_run)
{
    pipeline = triple_pipeline(
        SIZED(ferry_pipeline_options, .stage = finish_then_cancel, .chunk_items = CHUNK_ITEMS));
    GIVES(FERRY_CANCELLED, ferry_wait(start(), FERRY_FOREVER));
    AT_MOST(sink.at, 6 * CHUNK_BYTES);
    SAME_BYTES(sink.bytes, expected, sink.at);
}

static ferry_status stage_at_gate(ferry_chunk *chunk, void *gate)
{
    (void)chunk;
    return gate_pass(gate);
}

Test(pipeline_runs, stages_that_block_hold_up_no_copy_of_any_size)
{
    const size_t bytes = 5 * MIB;
    void *host = scratch_zeros(bytes);
    struct gate *gates[4];
    for (size_t i = 0; i < COUNT(gates); i++) {
        gates[i] = gate_new();
        size_t chunk = i == 0 ? KIB : bytes;
        start_run(new_pipeline(SIZED(ferry_pipeline_options, .stage = stage_at_gate,
                                     .user = gates[i], .chunk_items = chunk, .depth = 1)),
                  ferry_from_memory(host, chunk), ferry_to_nothing());
        gate_await(gates[i]);
    }
    ferry_buffer buffer = new_buffer(ferry_device_pool(device), bytes);
    ferry_signal done;
    OK(ferry_write(queue, buffer, 0, host, MIB, NULL));
    OK(ferry_write(queue, buffer, 0, host, bytes, &done));
    OK(ferry_wait(done, 1000)); /* with a deadline, this thread does not do the copies itself */
    for (size_t i = 0; i < COUNT(gates); i++)
        gate_open(gates[i]);
}

static void *close_on_thread(void *which)
{
    return (void *)(intptr_t)ferry_close(which);
}

Test(pipeline_runs, its_devices_may_be_closed_at_once)
{
    ferry_device *two[2];
    OK(ferry_open(NULL, NULL, &two[0]));
    OK(ferry_open(NULL, NULL, &two[1]));
    struct gate *gate = gate_new();
    ferry_pipeline *both;
    OK(ferry_pipeline_create(
        two, 2, SIZED(ferry_pipeline_options, .stage = stage_at_gate, .user = gate), &both));
    start_run(both, ferry_from_nothing(UINT64_MAX), ferry_to_nothing());
    gate_await(gate);

    pthread_t other;
    void *result;
    EQUAL(pthread_create(&other, NULL, close_on_thread, two[0]), 0);
    gate_open_when_blocked(gate);
    OK(ferry_close(two[1]));
    pthread_join(other, &result);
    EQUAL(result, FERRY_OK);
}
