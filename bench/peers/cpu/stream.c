/* A stream from memory to memory through the light kernel. */
#include "bench/peers/contenders/arrays.h"
#include "bench/peers/cpu/contest.h"
#include "bench/peers/cpu/measures.h"

#include <unistd.h>

enum { ITERATIONS = 4, TBB_SMALLEST_CHUNK = 16 << 10 };
enum {
    FERRY,
    ALLOCATING,
    POOLED,
    PERSISTENT,
    THREADED,
    POCL,
    TBB,
    TBB_STREAMING,
    DIRECT,
    MEMCPY,
    CONTENDERS
};

/* Its kernel runs on the thread that offloads it, or on every core. */
#define LLVM_SETUPS(label, job, settings)                                                          \
    SETUPS({label, job, settings}, {label, job, settings "SHARED_KERNEL=1"})

/* Two setups: a persistent buffer starts a page, or lies as far into one as the arrays do. */
/* clang-format off */
#define PLACED(label, job, settings)                                                               \
    {label, job, settings}, {label, job, settings " BUFFER_LIKE_ARRAYS=1"}
/* clang-format on */

static void run(const struct rig *rig, struct report *report)
{
    struct contender all[CONTENDERS] = {
        [FERRY] = {"ferry", "ferry", .setups = SETUPS({"ferry, by default", "stream", ""})},
        [ALLOCATING] = {"llvm_allocating", "llvm",
                        .setups = LLVM_SETUPS("LLVM, allocating a quarter per iteration",
                                              "allocating", "")},
        [POOLED] = {"llvm_pooled", "llvm",
                    .setups =
                        LLVM_SETUPS("the same with its pooling raised", "pooled", LLVM_POOLING)},
        [PERSISTENT] = {"llvm_persistent", "llvm",
                        .setups =
                            SETUPS(PLACED("LLVM, persistent, ", "persistent", ""),
                                   PLACED("LLVM, persistent, ", "persistent", "SHARED_KERNEL=1")),
                        .depth = 1},
        [THREADED] = {"llvm_threaded", "llvm",
                      .setups =
                          SETUPS(PLACED("LLVM, offloading from every core, ", "threaded", "")),
                      .depth = (size_t)rig->cores},
        [POCL] = {"pocl", "pocl", .setups = SETUPS({"PoCL, double-buffered, ", "stream", ""}),
                  .depth = 2},
        [TBB] = {"tbb", "tbb",
                 .setups =
                     SETUPS(PLACED("oneTBB, 1 token a thread, ", "stream", "TOKENS_PER_THREAD=1"),
                            PLACED("oneTBB, 4 tokens a thread, ", "stream", "TOKENS_PER_THREAD=4")),
                 .depth = (size_t)rig->cores, .smallest_chunk = TBB_SMALLEST_CHUNK},
        [TBB_STREAMING] = {"tbb_streaming", "tbb",
                           .setups = SETUPS(PLACED("oneTBB, streaming stores, ", "streaming",
                                                   "TOKENS_PER_THREAD=4")),
                           .depth = (size_t)rig->cores, .smallest_chunk = TBB_SMALLEST_CHUNK},
        [DIRECT] = {"openmp_direct", "openmp",
                    .setups = SETUPS({"OpenMP, no copies and no isolation", "direct", ""})},
        [MEMCPY] = {"memcpy", "machine",
                    .setups = SETUPS({"one memcpy, no kernel", "memcpy", ""})}};
    struct request request = {
        .bytes = rig->bytes, .chunk = rig->bytes / ITERATIONS, .memory = arrays_create(rig->bytes)};
    contest(rig, report, CONTEST_STREAM, request, all, CONTENDERS);
    close(request.memory);

    const struct figure *ferry = all[FERRY].figure;
    figure_aim(report_ratio(report, "gain_over_llvm_allocating", all[ALLOCATING].figure, ferry,
                            "LLVM allocating / ferry"),
               AT_LEAST, 8);
    figure_aim(report_ratio(report, "gain_over_llvm_pooled", all[POOLED].figure, ferry,
                            "LLVM with pooling raised / ferry"),
               AT_LEAST, 3);
    figure_aim(report_ratio(report, "gain_over_llvm_persistent", all[PERSISTENT].figure, ferry,
                            "LLVM persistent / ferry"),
               AT_LEAST, 1.5);
    report_ratio(report, "gain_over_llvm_threaded", all[THREADED].figure, ferry,
                 "LLVM from every core / ferry");
    figure_aim(report_ratio(report, "gain_over_pocl", all[POCL].figure, ferry, "PoCL / ferry"),
               AT_LEAST, 1.1);
    figure_aim(report_ratio(report, "gain_over_tbb", all[TBB].figure, ferry, "oneTBB / ferry"),
               AT_LEAST, 1.1);
    report_ratio(report, "gain_over_tbb_streaming", all[TBB_STREAMING].figure, ferry,
                 "oneTBB with streaming stores / ferry");
    report_ratio(report, "cost_of_isolation", ferry, all[DIRECT].figure,
                 "ferry / OpenMP with no copies");
    figure_aim(report_ratio(report, "cost_in_memcpys", ferry, all[MEMCPY].figure, "ferry / memcpy"),
               AT_MOST, 1.25);
}

const struct measure peer_stream_measure = {"stream", "memory to memory through a light kernel",
                                            run};
