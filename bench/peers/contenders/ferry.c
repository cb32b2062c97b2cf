/* ferry as a contender, on `process` and with every option at its default. */
#include "bench/peers/contenders/block.h"
#include "bench/peers/contenders/tally.h"
#include "bench/peers/contenders/triad.h"

static const char source[] = "#include <ferry/kernel.h>\n"
                             "#define number uint64_t\n"
                             "FERRY_KERNEL void tally(FERRY_GLOBAL number *total,\n" TALLY_TEXT;

static const char triad_source[] =
    "#include <ferry/kernel.h>\n"
    "FERRY_KERNEL void triad(FERRY_GLOBAL double *a, FERRY_GLOBAL const double *b,\n"
    "                        FERRY_GLOBAL const double *c, double s, uint64_t n)\n"
    "{\n"
    "    FERRY_FOR(i, n) a[i] = b[i] + s * c[i];\n"
    "}\n";

static struct rig rig = {.wanted = "process"};
static ferry_kernel *tally;
static ferry_buffer total;
static ferry_pipeline *pipeline;
static size_t block_bytes;
static ferry_kernel *triad_kernel;
static ferry_buffer triad_buffers[3];
static struct triad arrays; /* those buffers, at their host addresses */

static ferry_signal launch(void)
{
    uint64_t values[TALLY_VALUES];
    tally_next(values);
    ferry_arg args[1 + TALLY_VALUES];
    args[0] = ferry_at(total, 0);
    for (size_t i = 0; i < TALLY_VALUES; i++)
        args[1 + i] = ferry_u64(values[i]);

    ferry_signal done;
    must(ferry_launch(rig.queue, tally, 1, args, 1 + TALLY_VALUES, &done));
    return done;
}

static void wait_for_each(size_t count)
{
    for (size_t i = 0; i < count; i++)
        must(ferry_wait(launch(), FERRY_FOREVER));
}

static void wait_for_all(size_t count)
{
    for (size_t i = 0; i < count; i++)
        launch();
    must(ferry_finish(rig.queue));
}

static double time_launches(const struct request *request, void (*batch)(size_t), size_t count)
{
    uint64_t sum = 0;
    if (tally == NULL) {
        must(ferry_kernel_build(rig.device, source, NULL, &tally));
        must(ferry_alloc(ferry_device_pool(rig.device), sizeof sum, 0, &total));
        must(ferry_write(rig.queue, total, 0, &sum, sizeof sum, NULL));
    }
    double seconds = repeat(request, batch, count);
    must(ferry_read(rig.queue, &sum, total, 0, sizeof sum, NULL));
    must(ferry_finish(rig.queue));
    tally_verify(sum);
    return seconds;
}

static double round_trip(const struct request *request)
{
    return time_launches(request, wait_for_each, ROUND_TRIPS);
}

static double back_to_back(const struct request *request)
{
    return time_launches(request, wait_for_all, BACK_TO_BACK);
}

static double stream(const struct request *request)
{
    if (pipeline == NULL)
        pipeline = light_pipeline(rig.device);
    return light_stream(stream_of(request), pipeline);
}

static void alloc_and_free(size_t count)
{
    ferry_pool *pool = ferry_device_pool(rig.device);
    for (size_t i = 0; i < count; i++) {
        ferry_buffer buffer;
        must(ferry_alloc(pool, block_bytes, 0, &buffer));
        must(ferry_free(buffer));
    }
}

static void *host_address(ferry_buffer buffer)
{
    ferry_buffer_info info = {.struct_size = sizeof info};
    must(ferry_buffer_describe(buffer, &info));
    return info.host_address;
}

static double alloc(const struct request *request)
{
    block_bytes = request->bytes;
    double seconds = repeat(request, alloc_and_free, PAIRS);

    ferry_buffer one, other;
    must(ferry_alloc(ferry_device_pool(rig.device), block_bytes, 0, &one));
    must(ferry_alloc(ferry_device_pool(rig.device), block_bytes, 0, &other));
    block_verify(host_address(one), host_address(other), block_bytes);
    must(ferry_free(one));
    must(ferry_free(other));
    return seconds;
}

static void prepare_triad(size_t bytes)
{
    must(ferry_kernel_build(rig.device, triad_source, NULL, &triad_kernel));
    for (size_t i = 0; i < 3; i++)
        must(ferry_alloc(ferry_device_pool(rig.device), bytes, 0, &triad_buffers[i]));
    arrays = (struct triad){host_address(triad_buffers[0]), host_address(triad_buffers[1]),
                            host_address(triad_buffers[2]), bytes / sizeof(double)};
    for (size_t i = 0; i < arrays.items; i++)
        triad_fill(&arrays, i);
}

static void triad_passes(size_t count)
{
    while (count-- > 0) {
        double s = triad_next_scalar();
        ferry_signal done;
        must(ferry_launch(rig.queue, triad_kernel, arrays.items,
                          FERRY_ARGS(ferry_at(triad_buffers[0], 0), ferry_at(triad_buffers[1], 0),
                                     ferry_at(triad_buffers[2], 0), ferry_f64(s),
                                     ferry_u64(arrays.items)),
                          &done));
        must(ferry_wait(done, FERRY_FOREVER));
    }
}

static double triad(const struct request *request)
{
    if (triad_kernel == NULL)
        prepare_triad(request->bytes);
    return triad_time(request, &arrays, triad_passes);
}

int main(void)
{
    static const struct job jobs[] = {{"round-trip", round_trip}, {"back-to-back", back_to_back},
                                      {"stream", stream},         {"triad", triad},
                                      {"alloc", alloc},           {0}};
    rig_open(&rig);
    int code = serve(jobs);
    rig_close(&rig);
    return code;
}
