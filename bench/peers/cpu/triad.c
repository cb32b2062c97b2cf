/* STREAM's triad on arrays that stay on the device, against OpenMP on the host's own arrays. */
#include "bench/peers/cpu/contest.h"
#include "bench/peers/cpu/measures.h"

enum { ARRAYS = 3 };
enum { FERRY, OPENMP, HUGE_PAGES, CONTENDERS };

static void run(const struct rig *rig, struct report *report)
{
    struct contender all[CONTENDERS] = {
        [FERRY] = {"ferry", "ferry", .setups = SETUPS({"ferry, by default", "triad", ""})},
        [OPENMP] = {"openmp", "openmp", .setups = SETUPS({"OpenMP, by default", "triad", ""})},
        [HUGE_PAGES] = {"openmp_huge_pages", "openmp",
                        .setups = SETUPS({"OpenMP, on huge pages", "triad-huge", ""})}};
    contest(rig, report, CONTEST_REPEATED, (struct request){.bytes = rig->bytes}, all, CONTENDERS);

    /* The rate counts each array once, as STREAM does. */
    for (size_t i = 0; i < CONTENDERS; i++)
        all[i].figure->bytes = ARRAYS * rig->bytes;

    const struct figure *ferry = all[FERRY].figure;
    figure_aim(
        report_ratio(report, "gain_over_openmp", all[OPENMP].figure, ferry, "OpenMP / ferry"),
        AT_LEAST, 0.95);
    report_ratio(report, "gain_over_openmp_huge_pages", all[HUGE_PAGES].figure, ferry,
                 "OpenMP on huge pages / ferry");
}

const struct measure triad_measure = {"triad", "STREAM's triad on resident arrays", run};
