/* One pipeline on four ranks against the same on one. The kernel sleeps for most of its time, so
 * that a few cores can stand for many. The less it sleeps, the more the root is the limit. */
#include "bench/harness/workload.h"
#include "bench/peers/mpi/measures.h"
#include "bench/peers/mpi/ranks.h"

#include <stdio.h>

enum { SERVERS = 4, MIB = 1 << 20, SHARE_OF_SIZE = 2 };

static const char sleepy_source[] =
    "#include <ferry/kernel.h>\n"
    "#include <time.h>\n"
    "FERRY_KERNEL void sleepy(uint32_t *x, uint64_t n, uint32_t a, uint32_t b, int64_t ns)\n"
    "{\n"
    "    FERRY_FOR(i, n) x[i] = x[i] * a + b;\n"
    "    if (ns > 0)\n"
    "        nanosleep(&(struct timespec){ns / 1000000000, ns % 1000000000}, NULL);\n"
    "}\n";

static const struct pace {
    const char *name;
    double ms_per_mib;
} paces[] = {{"slow", 8}, {"quick", 1}, {"awake", 0}};

enum { PACES = sizeof paces / sizeof *paces };

struct cluster {
    ferry_device *devices[SERVERS];
    ferry_kernel *kernels[SERVERS];
    const struct pace *pace;
};

static ferry_status stage(ferry_chunk *chunk, void *user)
{
    const struct cluster *cluster = user;
    double mib = (double)(chunk->items * sizeof(uint32_t)) / MIB;
    return ferry_launch(chunk->queue, cluster->kernels[chunk->device], chunk->items,
                        FERRY_ARGS(ferry_at(chunk->in, 0), ferry_u64(chunk->items),
                                   ferry_u32(STEP_FACTOR), ferry_u32(STEP_OFFSET),
                                   ferry_i64((int64_t)(mib * cluster->pace->ms_per_mib * 1e6))),
                        NULL);
}

static void cluster_open(struct cluster *cluster)
{
    ranks_serve();
    for (int i = 0; i < SERVERS; i++) {
        char name[32];
        snprintf(name, sizeof name, "mpi:%d", PEER + i);
        must(ferry_open(name, NULL, &cluster->devices[i]));
        must(ferry_kernel_build(cluster->devices[i], sleepy_source, NULL, &cluster->kernels[i]));
    }
}

static ferry_pipeline *cluster_pipeline(struct cluster *cluster, size_t servers)
{
    ferry_pipeline_options options = {.struct_size = sizeof options,
                                      .stage = stage,
                                      .user = cluster,
                                      .item_bytes = sizeof(uint32_t)};
    ferry_pipeline *pipeline;
    must(ferry_pipeline_create(cluster->devices, servers, &options, &pipeline));
    return pipeline;
}

static struct figure *add_timing(struct report *report, const struct pace *pace, int servers,
                                 size_t bytes)
{
    char name[sizeof report->figures->name];
    snprintf(name, sizeof name, "%s_%d", pace->name, servers);
    return report_timing(report, name, bytes, "%g ms of sleep per MiB, on %d", pace->ms_per_mib,
                         servers);
}

static void run(const struct rig *rig, struct report *report)
{
    size_t bytes = rig->bytes / SHARE_OF_SIZE;
    struct figure *one[PACES], *all[PACES];
    for (size_t i = 0; i < PACES; i++) {
        one[i] = add_timing(report, &paces[i], 1, bytes);
        all[i] = add_timing(report, &paces[i], SERVERS, bytes);
    }

    if (ranks_count() > SERVERS) {
        struct workload work = workload_create(bytes);
        struct cluster cluster;
        cluster_open(&cluster);
        ferry_pipeline *on_one = cluster_pipeline(&cluster, 1),
                       *on_all = cluster_pipeline(&cluster, SERVERS);
        for (int round = WARM_UP; round < rig->rounds; round++)
            for (size_t i = 0; i < PACES; i++) {
                cluster.pace = &paces[i];
                figure_record(one[i], round, light_stream(&work, on_one));
                figure_record(all[i], round, light_stream(&work, on_all));
            }
        for (int i = 0; i < SERVERS; i++)
            must(ferry_close(cluster.devices[i]));
        workload_destroy(&work);
    } else {
        for (size_t i = 0; i < report->count; i++)
            figure_give_up(&report->figures[i], "it needs 5 ranks");
    }

    figure_aim(report_ratio(report, "slow_gain", one[0], all[0], "slow kernel: on 1 / on 4"),
               AT_LEAST, 3.5);
    report_ratio(report, "quick_gain", one[1], all[1], "quick kernel: on 1 / on 4");
    report_ratio(report, "awake_gain", one[2], all[2], "no sleep: on 1 / on 4");
}

const struct measure scaling_measure = {"scaling", "a kernel that sleeps, on 4 ranks and on 1",
                                        run};
