/* How a pipeline cuts a stream into chunks, and what its stage and its flush are given. */
#include "support/fixture.h"
#include "support/stream.h"

#include <string.h>

/* ha7ilm/csdr#57 */
Test(pipeline_chunks, any_length_comes_out_exact_with_no_stale_bytes)
{
    const size_t lengths[] = {48000, 0, 1, 511, 512, 513};
    for (size_t out_item = 0; out_item <= 4; out_item += 4) {
        ferry_pipeline *pipeline = triple_pipeline(
            SIZED(ferry_pipeline_options, .chunk_items = 512, .out_item_bytes = out_item));
        for (size_t i = 0; i < COUNT(lengths); i++) {
            size_t count = lengths[i];
            const uint32_t *in = scratch_noise(count * 4, i);
            uint32_t *out = scratch_words(count + 512, 7);
            OK(run(pipeline, ferry_from_memory(in, count * 4),
                   ferry_to_memory(out, (count + 512) * 4)));
            SAME_BYTES(out, tripled(in, count), count * 4);
            ALL_WORDS(out + count, 512, 7);
            EQUAL(pipeline_info(pipeline).bytes_out, count * 4);
            EQUAL(pipeline_info(pipeline).chunks, (count + 511) / 512);
        }
    }
}

Test(pipeline_chunks, their_size_and_number_are_chosen_if_not_given)
{
    require_speed();
    ferry_pipeline *pipeline = triple_pipeline(SIZED(ferry_pipeline_options));
    ferry_pipeline_info chosen = pipeline_info(pipeline);
    AT_MOST(2, chosen.depth);
    size_t count = chosen.chunk_items * (chosen.depth + 1) + 5;
    const uint32_t *in = scratch_noise(count * 4, 1);
    uint32_t *out = scratch_words(count, 0);
    OK(run(pipeline, ferry_from_memory(in, count * 4), ferry_to_memory(out, count * 4)));
    SAME_BYTES(out, tripled(in, count), count * 4);
    EQUAL(pipeline_info(pipeline).chunks, chosen.depth + 2);

    /* An item may be larger than any chunk that would be chosen. */
    pipeline =
        new_pipeline(SIZED(ferry_pipeline_options, .stage = stage_nothing, .item_bytes = 9 * MIB));
    OK(run(pipeline, ferry_from_nothing(2), ferry_to_nothing()));
    EQUAL(pipeline_info(pipeline).bytes_out, 18 * MIB);
}

/* What a stage and a flush were given: the chunk, and the bytes of its `in`. */
static struct {
    size_t count, history_bytes, item_bytes, tail_bytes, flushes;
    ferry_chunk chunks[8];
    char in[8][16];
} seen;

static void set_up(void)
{
    fixture_set_up();
    memset(&seen, 0, sizeof seen);
}

SUITE_WITH(pipeline_chunks, set_up);

static ferry_status record(ferry_chunk *chunk, size_t bytes)
{
    if (seen.count == COUNT(seen.chunks))
        return FERRY_OUT_OF_RANGE;
    seen.chunks[seen.count] = *chunk;
    return ferry_read(chunk->queue, seen.in[seen.count++], chunk->in, 0, seen.history_bytes + bytes,
                      NULL);
}

static ferry_status record_stage(ferry_chunk *chunk, void *unused)
{
    (void)unused;
    return record(chunk, chunk->items * seen.item_bytes);
}

static ferry_status record_flush(ferry_chunk *chunk, size_t tail_bytes, void *unused)
{
    (void)unused;
    seen.flushes++;
    seen.tail_bytes = tail_bytes;
    return record(chunk, tail_bytes);
}

static ferry_status run_text(ferry_pipeline *pipeline, const char *text)
{
    seen.count = seen.flushes = 0;
    memset(seen.in, 0, sizeof seen.in);
    return run(pipeline, ferry_from_memory(text, strlen(text)), ferry_to_nothing());
}

Test(pipeline_chunks, the_stage_gets_each_in_order_with_its_place_and_size)
{
    seen.item_bytes = 2;
    for (size_t out_item = 0; out_item <= 5; out_item += 5) {
        OK(run_text(
            new_pipeline(SIZED(ferry_pipeline_options, .stage = record_stage, .item_bytes = 2,
                               .out_item_bytes = out_item, .chunk_items = 3)),
            "aabbccddeeffgg"));
        EQUAL(seen.count, 3);
        for (size_t i = 0; i < 3; i++) {
            const ferry_chunk *chunk = &seen.chunks[i];
            EQUAL(chunk->struct_size, sizeof *chunk);
            EQUAL(chunk->device, 0);
            EQUAL(chunk->first, 3 * i);
            EQUAL(chunk->items, i < 2 ? 3 : 1);
            EQUAL(chunk->out_bytes, chunk->items * (out_item ? out_item : 2));
            EQUAL(chunk->in.id == chunk->out.id, out_item == 0);
        }
        SAME_BYTES(seen.in[1], "ddeeff", 7);
    }
}

Test(pipeline_chunks, history_may_be_longer_than_one_and_starts_afresh_in_each_run)
{
    char initial[] = "VWXYZ";
    seen.item_bytes = 1;
    seen.history_bytes = 5;
    ferry_pipeline *pipeline =
        new_pipeline(SIZED(ferry_pipeline_options, .stage = record_stage, .out_item_bytes = 1,
                           .history = 5, .chunk_items = 2, .initial_history = initial));
    memset(initial, '?', 5);
    for (int round = 0; round < 2; round++) {
        OK(run_text(pipeline, "abcdefg"));
        SAME_BYTES(seen.in[0], "VWXYZab", 8);
        SAME_BYTES(seen.in[1], "XYZabcd", 8);
        SAME_BYTES(seen.in[2], "Zabcdef", 8);
        SAME_BYTES(seen.in[3], "bcdefg", 7);
    }
}

Test(pipeline_chunks, flush_comes_once_and_last_with_the_history_and_the_tail)
{
    const struct {
        const char *input, *flushed;
        size_t first, tail_bytes;
    } cases[] = {
        {"aaabbbcccdd", "bbbcccdd", 3, 2}, {"aaabbbcccddd", "cccddd", 4, 0},
        {"aaabbbc", "aaabbbc", 2, 1},      {"a", "\0\0\0\0\0\0a", 0, 1},
        {"", "\0\0\0\0\0\0", 0, 0},
    };
    seen.item_bytes = 3;
    seen.history_bytes = 6;
    ferry_pipeline *pipeline =
        new_pipeline(SIZED(ferry_pipeline_options, .stage = record_stage, .flush = record_flush,
                           .item_bytes = 3, .out_item_bytes = 1, .history = 2, .chunk_items = 2));
    for (size_t i = 0; i < COUNT(cases); i++) {
        OK(run_text(pipeline, cases[i].input));
        size_t last = (cases[i].first + 1) / 2;
        EQUAL(seen.count, last + 1);
        EQUAL(seen.flushes, 1);
        EQUAL(seen.tail_bytes, cases[i].tail_bytes);
        EQUAL(seen.chunks[last].items, 0);
        EQUAL(seen.chunks[last].first, cases[i].first);
        EQUAL(seen.chunks[last].out_bytes, 0);
        SAME_BYTES(seen.in[last], cases[i].flushed, 6 + cases[i].tail_bytes);
        EQUAL(pipeline_info(pipeline).chunks, last);
    }
}

Test(pipeline_chunks, without_flush_an_unfinished_item_fails_after_the_whole_ones)
{
    ferry_pipeline *pipeline = triple_pipeline(SIZED(ferry_pipeline_options, .chunk_items = 16));
    const uint32_t *in = scratch_noise(404, 1);
    const size_t counts[] = {100, 32, 0};
    for (size_t i = 0; i < COUNT(counts); i++) {
        struct memory_endpoint out = {.bytes = scratch_zeros(404), .size = 404};
        GIVES(FERRY_IO,
              run(pipeline, ferry_from_memory(in, counts[i] * 4 + 3), to_memory_endpoint(&out)));
        EQUAL(out.at, counts[i] * 4);
        SAME_BYTES(out.bytes, tripled(in, counts[i]), out.at);
    }
}

struct reduction {
    ferry_kernel *accumulate;
    ferry_buffer total;
};

static ferry_status add_up(ferry_chunk *chunk, void *user)
{
    const struct reduction *reduction = user;
    chunk->out_bytes = 0;
    return ferry_launch(
        chunk->queue, reduction->accumulate, 1,
        FERRY_ARGS(ferry_at(chunk->in, 0), ferry_at(reduction->total, 0), ferry_u64(chunk->items)),
        NULL);
}

static ferry_status emit_total(ferry_chunk *chunk, size_t tail_bytes, void *user)
{
    (void)tail_bytes;
    chunk->out_bytes = 4;
    return ferry_copy(chunk->queue, chunk->out, 0, ((struct reduction *)user)->total, 0, 4, NULL);
}

Test(pipeline_chunks, state_passes_from_each_to_the_next_and_flush_emits_it)
{
    struct reduction reduction = {portable_kernel(device, "accumulate"), new_words(device, 1, 0)};
    ferry_pipeline *pipeline =
        new_pipeline(SIZED(ferry_pipeline_options, .stage = add_up, .flush = emit_total,
                           .user = &reduction, .item_bytes = 4, .chunk_items = 7, .depth = 4));
    uint32_t total = 0;
    struct memory_endpoint out = {.bytes = (uint8_t *)&total, .size = 4};
    OK(run(pipeline, ferry_from_memory(scratch_words(1000, 3), 4000), to_memory_endpoint(&out)));
    EQUAL(total, 3000);
}

/* Each item is a length and up to 7 letters. The length becomes known only on the device. */
struct counted {
    size_t length;
    char letters[8];
};

static ferry_status keep_counted_letters(ferry_chunk *chunk, void *unused)
{
    (void)unused;
    ferry_status status = ferry_copy(chunk->queue, chunk->out, 0, chunk->in,
                                     offsetof(struct counted, letters), 7, NULL);
    if (status != FERRY_OK)
        return status;
    return ferry_read(chunk->queue, &chunk->out_bytes, chunk->in, 0, sizeof(size_t), NULL);
}

Test(pipeline_chunks, the_device_may_say_how_much_comes_out_up_to_the_extra_room)
{
    ferry_pipeline *pipeline = new_pipeline(SIZED(
        ferry_pipeline_options, .stage = keep_counted_letters, .item_bytes = sizeof(struct counted),
        .out_item_bytes = 2, .out_extra_bytes = 5, .chunk_items = 1));
    const struct counted in[] = {{3, "abc???"}, {0, "???"}, {7, "defghij"}, {1, "k?"}, {8, "?"}};
    struct memory_endpoint out = {.bytes = scratch_zeros(32), .size = 32};
    OK(run(pipeline, ferry_from_memory(in, 4 * sizeof *in), to_memory_endpoint(&out)));
    SAME_BYTES(out.bytes, "abcdefghijk", 12);

    out.at = 0;
    GIVES(FERRY_OUT_OF_RANGE,
          run(pipeline, ferry_from_memory(in, sizeof in), to_memory_endpoint(&out)));
    AT_MOST(out.at, 11);
}

Test(pipeline_chunks, several_devices_share_them_and_the_sink_gets_them_in_order)
{
    ferry_device *devices[] = {device, open_device(NULL), open_device(NULL)};
    ferry_kernel *kernels[COUNT(devices)];
    for (size_t i = 0; i < COUNT(devices); i++)
        kernels[i] = portable_kernel(devices[i], "triple_plus_one");
    ferry_pipeline *pipeline;
    OK(ferry_pipeline_create(devices, COUNT(devices),
                             SIZED(ferry_pipeline_options, .stage = stage_triple, .user = kernels,
                                   .item_bytes = 4, .chunk_items = 100, .depth = 2),
                             &pipeline));

    /* A sink that takes nothing at first makes the pipeline fill every device. */
    const uint32_t *in = scratch_noise(40000, 1);
    struct memory_endpoint out = {.bytes = scratch_zeros(40000), .size = 40000, .gate = gate_new()};
    ferry_signal done = start_run(pipeline, ferry_from_memory(in, 40000), to_memory_endpoint(&out));
    for (size_t i = 0; i < COUNT(devices); i++)
        AWAIT(device_info(devices[i]).launches > 0);
    gate_open(out.gate);
    OK(ferry_wait(done, FERRY_FOREVER));
    SAME_BYTES(out.bytes, tripled(in, 10000), 40000);
}

Test(pipeline_chunks, options_that_cannot_work_are_refused_and_take_nothing)
{
    reopen(SIZED(ferry_device_options, .limit = 8 * MIB));
    const ferry_pipeline_options *const wrongs[] = {
        NULL,
        SIZED(ferry_pipeline_options),
        SIZED(ferry_pipeline_options, .stage = stage_nothing, .history = 1),
        SIZED(ferry_pipeline_options, .stage = stage_nothing, .max_latency = NAN),
    };
    ferry_pipeline *none;
    for (size_t i = 0; i < COUNT(wrongs); i++)
        GIVES(FERRY_INVALID, ferry_pipeline_create(&device, 1, wrongs[i], &none));

    ferry_pipeline_options *options =
        SIZED(ferry_pipeline_options, .stage = stage_nothing, .item_bytes = 4,
              .chunk_items = 3 * MIB / 4, .depth = 3);
    GIVES(FERRY_INVALID, ferry_pipeline_create(&device, 0, options, &none));
    GIVES(FERRY_NO_MEMORY, ferry_pipeline_create(&device, 1, options, &none));
    options->chunk_items = SIZE_MAX / 4 + 2;
    HOLDS(ferry_pipeline_create(&device, 1, options, &none) != FERRY_OK);
    EQUAL(pool_info(ferry_device_pool(device)).buffers, 0);
}

/* Chunks of this size are shared among threads, and a failed run leaves slots filled ahead. */
Test(pipeline_chunks, a_large_sink_that_runs_out_holds_a_prefix_and_the_next_run_starts_afresh)
{
    require_speed();
    const size_t words = 5 * MIB, room = 16 * MIB + 6;
    ferry_pipeline *pipeline =
        triple_pipeline(SIZED(ferry_pipeline_options, .chunk_items = 100003, .depth = 3));
    const uint32_t *in = scratch_noise(4 * words, 1), *expected = tripled(in, words);
    uint8_t *out = scratch_zeros(4 * words);

    GIVES(FERRY_OUT_OF_RANGE,
          run(pipeline, ferry_from_memory(in, 4 * words), ferry_to_memory(out, room)));
    EQUAL(pipeline_info(pipeline).bytes_out, room);
    SAME_BYTES(out, expected, room);
    SAME_BYTES(out + room, scratch_zeros(256), 256);

    OK(run(pipeline, ferry_from_memory(in + 1, 4 * words - 4), ferry_to_memory(out, 4 * words)));
    SAME_BYTES(out, expected + 1, 4 * words - 4);
}
