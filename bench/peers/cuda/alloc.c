/* An alloc and its free, against CUDA's stream-ordered pool. */
#include "bench/common/size.h"
#include "bench/peers/cuda/measures.h"

#include <stdio.h>
#include <sys/param.h>

enum { SMALLEST = 4 << 10, SIZE_FACTOR = 128, BYTES_PER_PAIR = 8 << 10, PAIRS_MIN = 1000 };

struct trial {
    const struct rig *rig;
    ferry_kernel *light;
    struct workload work; /* of one buffer's size */
    size_t pairs;
};

/* Both return the seconds per pair. Afterwards one more buffer shows that the pool's memory works.
 */
static double time_cuda(const struct trial *trial)
{
    const struct workload *work = &trial->work;
    double start = now();
    by_hand_churn(work->bytes, trial->pairs);
    double seconds = now() - start;

    by_hand_offload_pooled(work->in, work->out, work->bytes);
    workload_verify(work, 0, work->items, 1);
    return seconds / (double)trial->pairs;
}

static double time_ferry(const struct trial *trial)
{
    const struct workload *work = &trial->work;
    ferry_pool *pool = ferry_device_pool(trial->rig->device);
    ferry_buffer buffer;
    double start = now();
    for (size_t i = 0; i < trial->pairs; i++) {
        must(ferry_alloc(pool, work->bytes, 0, &buffer));
        must(ferry_free(buffer));
    }
    double seconds = now() - start;

    must(ferry_alloc(pool, work->bytes, 0, &buffer));
    light_offload(trial->rig->queue, trial->light, buffer, work->in, work->out, work->items);
    must(ferry_free(buffer));
    workload_verify(work, 0, work->items, 1);
    return seconds / (double)trial->pairs;
}

static void compare(const struct trial *trial, struct report *report)
{
    size_t bytes = trial->work.bytes;
    struct size_text size = size_format((double)bytes);
    char name[sizeof report->figures->name];
    snprintf(name, sizeof name, "cuda_%zu", bytes);
    struct figure *cuda = report_figure(report, name, UNIT_SECONDS,
                                        "%s, cudaMallocAsync and cudaFreeAsync", size.text);
    snprintf(name, sizeof name, "ferry_%zu", bytes);
    struct figure *ferry =
        report_figure(report, name, UNIT_SECONDS, "%s, ferry_alloc and ferry_free", size.text);

    for (int round = WARM_UP; round < trial->rig->rounds; round++) {
        figure_record(cuda, round, time_cuda(trial));
        figure_record(ferry, round, time_ferry(trial));
    }
    snprintf(name, sizeof name, "gain_%zu", bytes);
    figure_aim(report_ratio(report, name, cuda, ferry, "CUDA / ferry"), AT_LEAST, 3);
}

static void run(const struct rig *rig, struct report *report)
{
    open_rival(rig);
    by_hand_keep_memory();
    struct trial trial = {.rig = rig,
                          .light = light_build(rig->device),
                          .pairs = MAX(rig->bytes / BYTES_PER_PAIR, PAIRS_MIN)};
    for (size_t bytes = SMALLEST; bytes <= rig->bytes; bytes *= SIZE_FACTOR) {
        trial.work = workload_create(bytes);
        compare(&trial, report);
        workload_destroy(&trial.work);
    }
    by_hand_close();
}

const struct measure alloc_measure = {"alloc", "an alloc and its free, against cudaMallocAsync",
                                      run};
