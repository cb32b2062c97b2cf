/* Pipelines of random shapes, fed through a pipe in writes of random sizes or from memory, agree
 * with a plain loop. FERRY_TEST_SEED chooses other shapes. */
#include "support/fixture.h"
#include "support/peer.h"
#include "support/stream.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

SUITE(pipeline_property);

enum { MOST_DEVICES = 3 };

static ferry_device *devices[MOST_DEVICES];
static ferry_kernel *digests[MOST_DEVICES];

static ferry_status stage_digest(ferry_chunk *chunk, void *user)
{
    const ferry_pipeline_options *shape = user;
    size_t out_item = shape->out_item_bytes ? shape->out_item_bytes : shape->item_bytes;
    return ferry_launch(chunk->queue, digests[chunk->device], chunk->items,
                        FERRY_ARGS(ferry_at(chunk->in, 0), ferry_at(chunk->out, 0),
                                   ferry_u64(chunk->items), ferry_u64(chunk->first),
                                   ferry_u64(shape->item_bytes), ferry_u64(out_item),
                                   ferry_u64(shape->history)),
                        NULL);
}

/* What digest() in the tests' kernels makes of a whole stream that follows its history. */
static uint8_t *plain_loop(const uint8_t *padded, size_t items, size_t in_item, size_t out_item,
                           size_t history)
{
    uint8_t *out = scratch_zeros(items * out_item), *next = out;
    for (size_t i = 0; i < items; i++) {
        uint32_t hash = (uint32_t)i;
        for (size_t j = i * in_item; j < (i + history + 1) * in_item; j++)
            hash = hash * 31 + padded[j];
        for (size_t j = 0; j < out_item; j++)
            *next++ = (uint8_t)((hash >> j % 4 * 8) + j);
    }
    return out;
}

/* From 0 to `most`, with small numbers as likely as large ones. */
static size_t pick(uint64_t *state, size_t most)
{
    size_t bound = most >> random_next(state) % 6;
    return random_next(state) % (bound + 1);
}

/* One run, whose `got` bytes of output end up at `out`. */
struct test_case {
    ferry_pipeline *pipeline;
    const ferry_pipeline_options *shape;
    const uint8_t *in;
    uint8_t *out;
    size_t in_bytes, out_bytes, got;
};

static ferry_status through_a_pipe(struct test_case *test_case, uint64_t *state)
{
    int ends[2];
    EQUAL(pipe(ends), 0);
    test_case->out = scratch_zeros(test_case->out_bytes);
    struct memory_endpoint out = {.bytes = test_case->out, .size = test_case->out_bytes};
    size_t piece =
        1 + pick(state, 3 * test_case->shape->chunk_items * test_case->shape->item_bytes);
    struct peer *feeder = peer_feed(ends[1], test_case->in, test_case->in_bytes, piece, *state);
    ferry_status status =
        run(test_case->pipeline, ferry_from_fd(ends[0]), to_memory_endpoint(&out));
    test_case->got = out.at;
    if (status == FERRY_OK) {
        EQUAL(peer_join(feeder), test_case->in_bytes);
        close(ends[0]);
    }
    return status;
}

/* With a sink this large, one pass empties a slot and fills it again. */
static const size_t large = 16 * MIB;
static uint8_t *large_sink;

/* At any alignment, and now and then over the source itself. */
static ferry_status between_memories(struct test_case *test_case, uint64_t *state)
{
    const uint8_t *in = test_case->in;
    test_case->out = large_sink + random_next(state) % 64;
    memset(test_case->out, 0, test_case->out_bytes + 1);
    bool over =
        test_case->shape->out_item_bytes <= test_case->shape->item_bytes && random_next(state) % 2;
    if (over)
        in = memcpy(test_case->out, in, test_case->in_bytes);
    uint8_t after = test_case->out[test_case->out_bytes];
    ferry_status status = run(test_case->pipeline, ferry_from_memory(in, test_case->in_bytes),
                              ferry_to_memory(test_case->out, large));
    EQUAL(test_case->out[test_case->out_bytes], after);
    test_case->got = pipeline_info(test_case->pipeline).bytes_out;
    return status;
}

typedef ferry_status way(struct test_case *test_case, uint64_t *state);

static void check_shape(uint64_t seed, way *send)
{
    uint64_t state = seed;
    ferry_pipeline_options shape = {.struct_size = sizeof shape, .stage = stage_digest};
    shape.user = &shape;
    shape.item_bytes = 1 + pick(&state, 40);
    shape.out_item_bytes = pick(&state, 40);
    shape.history = shape.out_item_bytes ? pick(&state, 70) : 0;
    shape.chunk_items = 1 + pick(&state, 200);
    shape.depth = 1 + random_next(&state) % 5;
    shape.max_latency = random_next(&state) % 3 ? 0 : 1e-6;
    size_t count = 1 + random_next(&state) % MOST_DEVICES;
    size_t items = pick(&state, 40 * shape.chunk_items), bytes = items * shape.item_bytes;
    size_t out_item = shape.out_item_bytes ? shape.out_item_bytes : shape.item_bytes;

    size_t history_bytes = shape.history * shape.item_bytes;
    uint8_t *padded = scratch_noise(history_bytes + bytes, seed);
    if (random_next(&state) % 2)
        shape.initial_history = padded;
    else
        memset(padded, 0, history_bytes);

    ferry_pipeline *pipeline;
    OK(ferry_pipeline_create(devices, count, &shape, &pipeline));
    struct test_case test_case = {pipeline, &shape, padded + history_bytes, .in_bytes = bytes,
                                  .out_bytes = items * out_item};
    ferry_status status = send(&test_case, &state);
    if (status != FERRY_OK || test_case.got != test_case.out_bytes ||
        memcmp(test_case.out, plain_loop(padded, items, shape.item_bytes, out_item, shape.history),
               test_case.out_bytes) != 0)
        check_fail(__FILE__, __LINE__,
                   "FERRY_TEST_SEED=%llu gave %s and %zu of %zu bytes, or wrong ones: items of %zu "
                   "and %zu bytes, history %zu, chunks of %zu, depth %zu, %zu devices",
                   (unsigned long long)seed, ferry_status_name(status), test_case.got,
                   test_case.out_bytes, shape.item_bytes, shape.out_item_bytes, shape.history,
                   shape.chunk_items, shape.depth, count);
    EQUAL(pipeline_info(pipeline).bytes_in, bytes);
    OK(ferry_pipeline_destroy(pipeline));
}

static void check_shapes(way *send, uint64_t rounds)
{
    require_speed();
    for (size_t i = 0; i < MOST_DEVICES; i++) {
        devices[i] = i ? open_device(NULL) : device;
        digests[i] = portable_kernel(devices[i], "digest");
    }
    const char *chosen = getenv("FERRY_TEST_SEED");
    uint64_t first = chosen ? strtoull(chosen, NULL, 10) : 1;
    for (uint64_t round = 0; round < rounds; round++)
        check_shape(first + round, send);
}

Test(pipeline_property, any_shape_gives_the_bytes_of_a_plain_loop)
{
    check_shapes(through_a_pipe, 150);
}

Test(pipeline_property, so_does_any_shape_from_memory_to_large_memory)
{
    large_sink = scratch_zeros(large + 64);
    check_shapes(between_memories, 60);
}
