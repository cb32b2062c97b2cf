/* Makes the shared stream, runs the light kernel on it, and verifies the result. */
#include "bench/harness/workload.h"

#include "bench/common/command.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

const char light_source[] =
    "#include <ferry/kernel.h>\n"
    "FERRY_KERNEL void light(FERRY_GLOBAL uint32_t *x, uint64_t n, uint32_t a, uint32_t b)\n"
    "{\n"
    "    FERRY_FOR(i, n) x[i] = x[i] * a + b;\n"
    "}\n";

/* An odd factor makes neighbours unlike, and any 2^32 items in a row distinct. */
static uint32_t input_item(size_t index)
{
    return (uint32_t)index * 2654435761u + 1;
}

struct workload workload_place(void *in, void *out, size_t bytes)
{
    struct workload work = {
        .in = in, .out = out, .items = bytes / sizeof(uint32_t), .bytes = bytes};
    for (size_t i = 0; i < work.items; i++) {
        work.in[i] = input_item(i);
        work.out[i] = ~work.in[i];
    }
    return work;
}

struct workload workload_create(size_t bytes)
{
    return workload_place(must_malloc(bytes), must_malloc(bytes), bytes);
}

void workload_destroy(struct workload *work)
{
    free(work->out);
    free(work->in);
}

void verify_fail(size_t index, uint64_t found, uint64_t expected)
{
    exit(command_fail(COMMAND_FAILED, "wrong output: item %zu is %" PRIu64 ", not %" PRIu64, index,
                      found, expected));
}

void workload_verify(const struct workload *work, size_t first, size_t count, uint32_t steps)
{
    /* Any number of steps comes to one multiply and one add. */
    uint32_t factor = 1, offset = 0;
    for (uint32_t step = 0; step < steps; step++) {
        factor *= STEP_FACTOR;
        offset = step_once(offset);
    }

    for (size_t i = first; i < first + count; i++) {
        uint32_t expected = input_item(i) * factor + offset;
        verify_item(i, work->out[i], expected);
        work->out[i] = ~expected;
    }
}

double workload_stream(const struct workload *work, ferry_pipeline *pipeline)
{
    ferry_signal done;
    double start = now();
    must(ferry_pipeline_run(pipeline, ferry_from_memory(work->in, work->bytes),
                            ferry_to_memory(work->out, work->bytes), &done));
    must(ferry_wait(done, FERRY_FOREVER));
    return now() - start;
}

double workload_time_memcpy(const struct workload *work)
{
    double start = now();
    memcpy(work->out, work->in, work->bytes);
    double seconds = now() - start;
    workload_verify(work, 0, work->items, 0);
    return seconds;
}

ferry_kernel *light_build(ferry_device *device)
{
    ferry_kernel *light;
    must(ferry_kernel_build(device, light_source, NULL, &light));
    return light;
}

ferry_status light_launch(ferry_queue *queue, ferry_kernel *light, ferry_arg pointer, size_t items)
{
    return ferry_launch(
        queue, light, items,
        FERRY_ARGS(pointer, ferry_u64(items), ferry_u32(STEP_FACTOR), ferry_u32(STEP_OFFSET)),
        NULL);
}

void light_offload(ferry_queue *queue, ferry_kernel *light, ferry_buffer buffer, const uint32_t *in,
                   uint32_t *out, size_t items)
{
    must(ferry_write(queue, buffer, 0, in, items * sizeof *in, NULL));
    must(light_launch(queue, light, ferry_at(buffer, 0), items));
    must(ferry_read(queue, out, buffer, 0, items * sizeof *out, NULL));
    must(ferry_finish(queue));
}

static ferry_status light_stage(ferry_chunk *chunk, void *light)
{
    return light_launch(chunk->queue, light, ferry_at(chunk->in, 0), chunk->items);
}

double light_stream(const struct workload *work, ferry_pipeline *pipeline)
{
    double seconds = workload_stream(work, pipeline);
    workload_verify(work, 0, work->items, 1);
    return seconds;
}

ferry_status light_pipeline_create(ferry_device *device, ferry_kernel *light, struct shape shape,
                                   ferry_pipeline **pipeline)
{
    ferry_pipeline_options options = {.struct_size = sizeof options,
                                      .stage = light_stage,
                                      .user = light,
                                      .item_bytes = sizeof(uint32_t),
                                      .chunk_items = shape.chunk / sizeof(uint32_t),
                                      .depth = shape.depth};
    return ferry_pipeline_create(&device, 1, &options, pipeline);
}

ferry_pipeline *light_pipeline(ferry_device *device)
{
    ferry_pipeline *pipeline;
    must(light_pipeline_create(device, light_build(device), (struct shape){0}, &pipeline));
    return pipeline;
}

struct shape light_shape(ferry_pipeline *pipeline)
{
    ferry_pipeline_info info = {.struct_size = sizeof info};
    must(ferry_pipeline_describe(pipeline, &info));
    return (struct shape){.chunk = info.chunk_items * sizeof(uint32_t), .depth = info.depth};
}
