/* How the cost of a mapping grows with the number of them. */
#include "bench/harness/measure.h"
#include "bench/harness/workload.h"

#include <stdlib.h>
#include <sys/param.h>

enum { USUAL_FEW = 10000, FEW_MIN = 100, GROWTH = 10, RANGE_ITEMS = 16 };
enum { MAP, LOOKUP, UNMAP, PHASES };

struct range {
    uint32_t items[RANGE_ITEMS];
};

struct range_set {
    size_t count;
    struct range *ranges;
    size_t *order;
    uint64_t random; /* the state of the shuffles */
    uint32_t seed;   /* new for each pass, so that old contents cannot pass */
};

static struct range_set create_range_set(size_t count)
{
    struct range_set range_set = {.count = count,
                                  .ranges = must_malloc(count * sizeof *range_set.ranges),
                                  .order = must_malloc(count * sizeof *range_set.order)};
    for (size_t i = 0; i < count; i++)
        range_set.order[i] = i;
    return range_set;
}

static void shuffle(struct range_set *range_set)
{
    for (size_t left = range_set->count; left > 1; left--) {
        range_set->random = range_set->random * 6364136223846793005u + 1442695040888963407u;
        size_t chosen = (range_set->random >> 32) % left, last = range_set->order[left - 1];
        range_set->order[left - 1] = range_set->order[chosen];
        range_set->order[chosen] = last;
    }
}

static uint32_t item_of(const struct range_set *range_set, size_t range, size_t item)
{
    return range_set->seed + (uint32_t)(range * RANGE_ITEMS + item);
}

static void fill(struct range_set *range_set, uint32_t flipped_bits)
{
    for (size_t r = 0; r < range_set->count; r++)
        for (size_t i = 0; i < RANGE_ITEMS; i++)
            range_set->ranges[r].items[i] = item_of(range_set, r, i) ^ flipped_bits;
}

static void visit(const struct rig *rig, int phase, struct range *range)
{
    ferry_buffer buffer;
    size_t offset;
    if (phase == MAP)
        must(ferry_map(rig->queue, FERRY_ARGS(ferry_in(range, sizeof *range)), NULL));
    else if (phase == LOOKUP)
        must(ferry_lookup(rig->device, &range->items[RANGE_ITEMS / 2], &buffer, &offset));
    else
        must(ferry_unmap(rig->queue, FERRY_ARGS(ferry_out(range, sizeof *range)), NULL));
}

static double time_phase(const struct rig *rig, struct range_set *range_set, int phase)
{
    shuffle(range_set);
    double start = now();
    for (size_t i = 0; i < range_set->count; i++)
        visit(rig, phase, &range_set->ranges[range_set->order[i]]);
    must(ferry_finish(rig->queue));
    return now() - start;
}

/* Takes the table from empty to full and back, and adds each phase's time to `seconds`. */
static void time_pass(const struct rig *rig, struct range_set *range_set, double seconds[PHASES])
{
    range_set->seed++;
    fill(range_set, 0);
    seconds[MAP] += time_phase(rig, range_set, MAP);
    fill(range_set, UINT32_MAX); /* only the device has the right items now */
    seconds[LOOKUP] += time_phase(rig, range_set, LOOKUP);
    seconds[UNMAP] += time_phase(rig, range_set, UNMAP);

    for (size_t r = 0; r < range_set->count; r++)
        for (size_t i = 0; i < RANGE_ITEMS; i++)
            verify_item(r * RANGE_ITEMS + i, range_set->ranges[r].items[i],
                        item_of(range_set, r, i));
}

struct contender {
    struct range_set range_set;
    int passes;
    struct figure *phases[PHASES], *total;
};

static struct contender create_contender(struct report *report, const char *const names[PHASES + 1],
                                         size_t count, int passes)
{
    static const char *const labels[PHASES] = {"map", "lookup", "unmap"};
    struct contender contender = {.range_set = create_range_set(count), .passes = passes};
    for (int phase = 0; phase < PHASES; phase++)
        contender.phases[phase] = report_figure(report, names[phase], UNIT_SECONDS,
                                                "one of %zu: %s", count, labels[phase]);
    contender.total =
        report_figure(report, names[PHASES], UNIT_SECONDS, "one of %zu: all three", count);
    return contender;
}

static void take_turn(const struct rig *rig, struct contender *contender, int round)
{
    double seconds[PHASES] = {0};
    for (int pass = 0; pass < contender->passes; pass++)
        time_pass(rig, &contender->range_set, seconds);

    double mappings = (double)contender->range_set.count * contender->passes;
    for (int phase = 0; phase < PHASES; phase++)
        figure_record(contender->phases[phase], round, seconds[phase] / mappings);
    figure_record(contender->total, round,
                  (seconds[MAP] + seconds[LOOKUP] + seconds[UNMAP]) / mappings);
}

static void run(const struct rig *rig, struct report *report)
{
    static const char *const few_names[] = {"few_map", "few_lookup", "few_unmap", "few"};
    static const char *const many_names[] = {"many_map", "many_lookup", "many_unmap", "many"};
    size_t count = MAX(rig->bytes * USUAL_FEW / RIG_USUAL_BYTES, FEW_MIN);

    /* The small table is filled as many times more often, so that both samples last as long. */
    struct contender few = create_contender(report, few_names, count, GROWTH);
    struct contender many = create_contender(report, many_names, count * GROWTH, 1);
    for (int round = WARM_UP; round < rig->rounds; round++) {
        take_turn(rig, &few, round);
        take_turn(rig, &many, round);
    }
    figure_aim(report_ratio(report, "cost", many.total, few.total, "one of many / one of few"),
               AT_MOST, 3);

    free(many.range_set.order);
    free(many.range_set.ranges);
    free(few.range_set.order);
    free(few.range_set.ranges);
}

const struct measure mappings_measure = {
    "mappings", "the cost of one, among few and among ten times as many", run};
