/* How soon a large pinned pool is ready, against cudaHostAlloc(). */
#include "bench/common/size.h"
#include "bench/harness/pinned.h"
#include "bench/peers/cuda/measures.h"

enum { STREAMS_PER_POOL = 16, PROBE_BYTES = 1 << 20 };

struct trial {
    const struct rig *rig;
    ferry_kernel *light;
    ferry_buffer buffer; /* of PROBE_BYTES */
    size_t bytes;
    struct figure *cuda, *ready, *created;
};

/* Takes the start of the memory through the GPU to its end, to show that both can be used. */
static void probe(const struct trial *trial, char *memory)
{
    struct workload work = workload_place(memory, memory + trial->bytes - PROBE_BYTES, PROBE_BYTES);
    light_offload(trial->rig->queue, trial->light, trial->buffer, work.in, work.out, work.items);
    workload_verify(&work, 0, work.items, 1);
}

static void time_cuda(const struct trial *trial, int round)
{
    double start = now();
    void *memory = by_hand_pin(trial->bytes);
    figure_record(trial->cuda, round, now() - start);
    if (memory == NULL) {
        figure_give_up(trial->cuda, "cudaHostAlloc found too little memory; try a smaller --size");
        return;
    }
    probe(trial, memory);
    by_hand_unpin(memory);
}

/* The clock runs until the whole pool is in hand as one buffer, which is what CUDA gives. */
static void time_ferry(const struct trial *trial, int round)
{
    ferry_pool_options options = {
        .struct_size = sizeof options, .reserve = trial->bytes, .flags = FERRY_PINNED};
    ferry_pool *pool = NULL;
    ferry_buffer buffer;

    double start = now();
    bool room = fits(ferry_pool_create(trial->rig->device, &options, &pool));
    figure_record(trial->created, round, now() - start);
    room = room && fits(ferry_wait(ferry_pool_warm(pool), FERRY_FOREVER)) &&
           fits(ferry_alloc(pool, trial->bytes, 0, &buffer));
    figure_record(trial->ready, round, now() - start);

    if (room) {
        probe(trial, pinned_address(buffer));
        must(ferry_free(buffer));
    } else {
        figure_give_up(trial->ready, ferry_error());
        figure_give_up(trial->created, ferry_error());
    }
    if (pool != NULL)
        must(ferry_pool_destroy(pool));
}

static void run(const struct rig *rig, struct report *report)
{
    open_rival(rig);
    struct trial trial = {
        .rig = rig, .light = light_build(rig->device), .bytes = rig->bytes * STREAMS_PER_POOL};
    must(ferry_alloc(ferry_device_pool(rig->device), PROBE_BYTES, 0, &trial.buffer));

    struct size_text size = size_format((double)trial.bytes);
    trial.cuda = report_timing(report, "cuda", trial.bytes, "cudaHostAlloc of %s", size.text);
    trial.ready = report_timing(report, "pool_ready", trial.bytes,
                                "a pinned pool of %s is ready after", size.text);
    trial.created =
        report_figure(report, "pool_created", UNIT_SECONDS, "its creation returns after");
    for (int round = WARM_UP; round < rig->rounds; round++) {
        time_cuda(&trial, round);
        time_ferry(&trial, round);
    }

    figure_aim(report_ratio(report, "gain", trial.cuda, trial.ready, "cudaHostAlloc / ready"),
               AT_LEAST, 3);
    figure_aim(
        report_ratio(report, "creation_share", trial.created, trial.ready, "creation / ready"),
        AT_MOST, 0.01);
    by_hand_close();
}

const struct measure pinning_measure = {"pinning", "a pinned pool, against cudaHostAlloc", run};
