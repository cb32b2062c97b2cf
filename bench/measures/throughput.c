/* The same stream through the light kernel: allocating on every iteration, with a persistent
 * buffer, and double-buffered, beside one memcpy. All work in place, in one buffer at a time. */
#include "bench/common/size.h"
#include "bench/harness/measure.h"
#include "bench/harness/workload.h"

#include <stdlib.h>
#include <string.h>

enum { ITERATIONS = 4 };

struct loop {
    struct workload work;
    size_t items, bytes; /* of one iteration */
    const struct rig *rig;
    ferry_kernel *light;
    ferry_buffer persistent;

    struct rig host; /* runs the same kernel on memory from malloc() */
    ferry_kernel *host_light;
};

/* One iteration, on the items from `first` on. */
typedef void iteration(const struct loop *loop, size_t first);

static void offload(const struct loop *loop, size_t first, ferry_buffer buffer)
{
    light_offload(loop->rig->queue, loop->light, buffer, loop->work.in + first,
                  loop->work.out + first, loop->items);
}

/* What an offload runtime with no pool does on a CPU device. The copy in pays for first touch. */
static void with_malloc(const struct loop *loop, size_t first)
{
    void *memory = must_malloc(loop->bytes);
    memcpy(memory, loop->work.in + first, loop->bytes);
    must(light_launch(loop->host.queue, loop->host_light, ferry_address((uintptr_t)memory),
                      loop->items));
    must(ferry_finish(loop->host.queue));
    memcpy(loop->work.out + first, memory, loop->bytes);
    free(memory);
}

/* Fresh memory from the device itself, which a pool warms more cheaply than first touch does. */
static void with_new_pool(const struct loop *loop, size_t first)
{
    ferry_pool *pool;
    ferry_buffer buffer;
    must(ferry_pool_create(loop->rig->device, NULL, &pool));
    must(ferry_alloc(pool, loop->bytes, 0, &buffer));
    offload(loop, first, buffer);
    must(ferry_free(buffer));
    must(ferry_pool_destroy(pool));
}

static void with_persistent_buffer(const struct loop *loop, size_t first)
{
    offload(loop, first, loop->persistent);
}

/* Takes a sample, unless the figure has been given up. */
static void time_loop(const struct loop *loop, iteration *iterate, struct figure *figure, int round)
{
    if (figure->why_not[0] != '\0')
        return;
    double start = now();
    for (size_t first = 0; first < loop->work.items; first += loop->items)
        iterate(loop, first);
    figure_record(figure, round, now() - start);
    workload_verify(&loop->work, 0, loop->work.items, 1);
}

/* A machine may build kernels for its GPU and have no C compiler for `host`. */
static void prepare_host(struct loop *loop, struct figure *mallocs)
{
    rig_open(&loop->host);
    ferry_status status =
        ferry_kernel_build(loop->host.device, light_source, NULL, &loop->host_light);
    if (status == FERRY_UNAVAILABLE)
        figure_give_up(mallocs, ferry_error());
    else
        must(status);
}

/* The new pool's buffer is held beside the persistent one, so there must be room for two. */
static void check_room_for_new_pool(const struct loop *loop, struct figure *pools)
{
    ferry_pool *pool = ferry_device_pool(loop->rig->device);
    ferry_buffer second;
    if (fits(ferry_alloc(pool, loop->bytes, 0, &second)))
        must(ferry_free(second));
    else
        figure_give_up(pools, ferry_error());
    must(ferry_pool_trim(pool, 0));
}

static void compare_loops(const struct rig *rig, struct report *report, bool new_pool)
{
    struct loop loop = {.work = workload_create(rig->bytes),
                        .items = rig->bytes / ITERATIONS / sizeof(uint32_t),
                        .bytes = rig->bytes / ITERATIONS,
                        .rig = rig,
                        .light = light_build(rig->device),
                        .host = {.wanted = "host"}};
    ferry_pipeline *pipeline = light_pipeline(rig->device);

    struct size_text each = size_format((double)loop.bytes);
    struct figure *mallocs = report_timing(report, "malloc_each", rig->bytes,
                                           "malloc and free %s per iteration", each.text);
    struct figure *pools = NULL;
    if (new_pool)
        pools = report_timing(report, "new_pool_each", rig->bytes, "a new pool of %s per iteration",
                              each.text);
    struct figure *persistent =
        report_timing(report, "persistent", rig->bytes, "a persistent buffer of %s", each.text);
    struct figure *doubled = report_stream(report, "double_buffered", rig->bytes,
                                           light_shape(pipeline), "double-buffered, ");
    struct figure *copy = report_timing(report, "memcpy", rig->bytes, "one memcpy, no kernel");
    prepare_host(&loop, mallocs);
    if (!fits(ferry_alloc(ferry_device_pool(rig->device), loop.bytes, 0, &loop.persistent)))
        figure_give_up(persistent, ferry_error());
    if (new_pool)
        check_room_for_new_pool(&loop, pools);

    for (int round = WARM_UP; round < rig->rounds; round++) {
        time_loop(&loop, with_malloc, mallocs, round);
        if (new_pool)
            time_loop(&loop, with_new_pool, pools, round);
        time_loop(&loop, with_persistent_buffer, persistent, round);
        figure_record(doubled, round, light_stream(&loop.work, pipeline));
        figure_record(copy, round, workload_time_memcpy(&loop.work));
    }

    figure_aim(report_ratio(report, "gain_over_malloc", mallocs, doubled,
                            "malloc per iteration / double-buffered"),
               AT_LEAST, 6);
    if (new_pool)
        report_ratio(report, "gain_over_new_pool", pools, doubled,
                     "new pool per iteration / double-buffered");
    report_ratio(report, "gain_over_persistent", persistent, doubled,
                 "persistent buffer / double-buffered");
    figure_aim(report_ratio(report, "cost_in_memcpys", doubled, copy, "double-buffered / memcpy"),
               AT_MOST, 1.25);

    rig_close(&loop.host);
    workload_destroy(&loop.work);
}

static void run(const struct rig *rig, struct report *report)
{
    compare_loops(rig, report, true);
}

static void run_overview(const struct rig *rig, struct report *report)
{
    compare_loops(rig, report, false);
}

static const char name[] = "throughput";
static const char summary[] = "a stream through one multiply and one add per item";
const struct measure throughput_measure = {name, summary, run};
const struct measure throughput_overview = {name, summary, run_overview};
