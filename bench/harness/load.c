/* Runs and verifies the repeating kernel, and finds by trial the cost that matches the copies. */
#include "bench/harness/load.h"

#include <sys/param.h>

enum { CALIBRATIONS = 5, TRIALS = 3 };

/* The pipeline's item is a block of the workload's, as compilers vectorise only the inner loop. */
enum { BLOCK_ITEMS = 64, BLOCK_BYTES = BLOCK_ITEMS * sizeof(uint32_t), GROUP_BLOCKS = 256 };

/* The first `longer` blocks of each group take one step more, so the cost can be set finer than
 * whole steps. */
static const char source[] =
    "#include <ferry/kernel.h>\n"
    "FERRY_KERNEL void repeat(FERRY_GLOBAL uint32_t *x, uint64_t first, uint64_t blocks,\n"
    "                         uint64_t longer, uint32_t steps, uint32_t a, uint32_t b)\n"
    "{\n"
    "    FERRY_FOR(block, blocks)\n"
    "        for (uint32_t left = steps + ((first + block) % 256 < longer); left > 0; left--)\n"
    "            for (uint64_t i = 0; i < 64; i++)\n"
    "                x[block * 64 + i] = x[block * 64 + i] * a + b;\n"
    "}\n";

struct load load_create(ferry_device *device)
{
    struct load load = {.device = device};
    must(ferry_kernel_build(device, source, NULL, &load.repeat));
    return load;
}

static size_t longer_blocks(double cost)
{
    return (size_t)((cost - floor(cost)) * GROUP_BLOCKS);
}

/* A cost of 0 still launches, so that handing a chunk over is never taken for the kernel's work. */
static ferry_status stage(ferry_chunk *chunk, void *user)
{
    const struct load *load = user;
    return ferry_launch(chunk->queue, load->repeat, chunk->items,
                        FERRY_ARGS(ferry_at(chunk->in, 0), ferry_u64(chunk->first),
                                   ferry_u64(load->cost > 0 ? chunk->items : 0),
                                   ferry_u64(longer_blocks(load->cost)),
                                   ferry_u32((uint32_t)load->cost), ferry_u32(STEP_FACTOR),
                                   ferry_u32(STEP_OFFSET)),
                        NULL);
}

ferry_status load_pipeline_create(struct load *load, struct shape shape, ferry_pipeline **pipeline)
{
    ferry_pipeline_options options = {.struct_size = sizeof options,
                                      .stage = stage,
                                      .user = load,
                                      .item_bytes = BLOCK_BYTES,
                                      .chunk_items = shape.chunk / BLOCK_BYTES,
                                      .depth = shape.depth};
    return ferry_pipeline_create(&load->device, 1, &options, pipeline);
}

struct shape load_usual_shape(struct load *load)
{
    ferry_pipeline *pipeline;
    ferry_pipeline_info info = {.struct_size = sizeof info};
    must(load_pipeline_create(load, (struct shape){0}, &pipeline));
    must(ferry_pipeline_describe(pipeline, &info));
    must(ferry_pipeline_destroy(pipeline));
    return (struct shape){.chunk = info.chunk_items * BLOCK_BYTES, .depth = info.depth};
}

double load_stream(const struct load *load, const struct workload *work, ferry_pipeline *pipeline)
{
    double seconds = workload_stream(work, pipeline);
    for (size_t first = 0; first < work->items; first += GROUP_BLOCKS * BLOCK_ITEMS) {
        size_t items = MIN(GROUP_BLOCKS * BLOCK_ITEMS, work->items - first);
        size_t longer = MIN(longer_blocks(load->cost) * BLOCK_ITEMS, items);
        workload_verify(work, first, longer, (uint32_t)load->cost + 1);
        workload_verify(work, first + longer, items - longer, (uint32_t)load->cost);
    }
    return seconds;
}

void load_balance(struct load *load, const struct workload *work, ferry_pipeline *serial)
{
    double cost = 4;
    for (int i = 0; i < CALIBRATIONS; i++) {
        struct figure copies = {0}, both = {0};
        for (int trial = 0; trial < TRIALS; trial++) {
            load->cost = 0;
            figure_record(&copies, trial, load_stream(load, work, serial));
            load->cost = cost;
            figure_record(&both, trial, load_stream(load, work, serial));
        }
        /* A kernel lost in the noise seems to cost nothing, or less: limit each correction. */
        double share = both.median / copies.median - 1;
        if (fabs(share - 1) < 0.05)
            break;
        cost /= fmin(fmax(share, 0.25), 4);
    }
    load->cost = cost;
}
