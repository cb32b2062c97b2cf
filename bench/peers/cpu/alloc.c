/* An alloc and its free, of blocks that are never touched. */
#include "bench/common/size.h"
#include "bench/peers/cpu/contest.h"
#include "bench/peers/cpu/measures.h"

#include <string.h>

enum { FERRY, LLVM, MEMKIND, JEMALLOC, CONTENDERS };

/* Keeps freed pages, never treats a block as too large to keep, and lets the thread's cache hold
 * blocks up to its limit of 8 MiB. */
#define JEMALLOC_POOLING "dirty_decay_ms:-1,oversize_threshold:0,tcache_max:8388608"

/* Makes the names and labels of the figures from `first` on say which size they are of. */
static void add_size_to_names(struct report *report, size_t first, size_t bytes)
{
    for (struct figure *each = &report->figures[first]; each < &report->figures[report->count];
         each++) {
        struct figure plain = *each;
        snprintf(each->name, sizeof each->name, "%.26s_%zu", plain.name, bytes);
        snprintf(each->label, sizeof each->label, "%s, %.60s", size_format((double)bytes).text,
                 plain.label);
    }
}

static void compare(const struct rig *rig, struct report *report, size_t bytes)
{
    struct contender all[CONTENDERS] = {
        [FERRY] = {"ferry", "ferry", .setups = SETUPS({"ferry", "alloc", ""})},
        [LLVM] = {"llvm", "llvm",
                  .setups = SETUPS({"omp_target_alloc, pooling on", "alloc", LLVM_POOLING})},
        [MEMKIND] = {"memkind", "memkind",
                     .setups = SETUPS(
                         {"memkind, default kind", "alloc", "JEMK_MALLOC_CONF=" JEMALLOC_POOLING},
                         {"memkind, fixed kind", "alloc-fixed",
                          "JEMK_MALLOC_CONF=" JEMALLOC_POOLING})},
        [JEMALLOC] = {"jemalloc", "jemalloc",
                      .setups = SETUPS({"jemalloc", "alloc", "MALLOC_CONF=" JEMALLOC_POOLING})}};
    size_t first = report->count;
    contest(rig, report, CONTEST_REPEATED, (struct request){.bytes = bytes}, all, CONTENDERS);

    const struct figure *ferry = all[FERRY].figure;
    figure_aim(
        report_ratio(report, "gain_over_llvm", all[LLVM].figure, ferry, "omp_target_alloc / ferry"),
        AT_LEAST, 4);
    report_ratio(report, "gain_over_memkind", all[MEMKIND].figure, ferry, "memkind / ferry");
    report_ratio(report, "gain_over_jemalloc", all[JEMALLOC].figure, ferry, "jemalloc / ferry");
    add_size_to_names(report, first, bytes);
}

static void run(const struct rig *rig, struct report *report)
{
    static const size_t sizes[] = {4 << 10, 1 << 20, 64 << 20};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes && sizes[i] <= rig->bytes; i++)
        compare(rig, report, sizes[i]);
}

const struct measure peer_alloc_measure = {"alloc", "an alloc and its free", run};
