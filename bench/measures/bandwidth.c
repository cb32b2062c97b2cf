/* The rate of plain copies: by size, from pageable and from pinned memory, in each direction and
 * in both at once. The largest copies of pageable memory are held against one memcpy(). */
#include "bench/common/size.h"
#include "bench/harness/measure.h"
#include "bench/harness/pinned.h"

#include <stdio.h>
#include <sys/param.h>

enum { SMALLEST = 4 << 10, SIZE_FACTOR = 16, COPIES_MAX = 256 };
enum { PAGEABLE, PINNED, MEMORIES };
enum { TO_DEVICE, TO_HOST, BOTH_WAYS, DIRECTIONS };

/* A sample is `count` copies of `bytes` each, to consecutive places, with one wait at the end. */
struct batch {
    ferry_queue *up, *down;
    size_t bytes, count;
    ferry_buffer first, second; /* of count * bytes */
};

/* Seconds per copy. Nothing goes to or from a buffer that is NULL. */
static double time_copies(const struct batch *batch, const struct workload *work,
                          const ferry_buffer *to, const ferry_buffer *from)
{
    double start = now();
    for (size_t at = 0; at < batch->count * batch->bytes; at += batch->bytes) {
        if (to != NULL)
            must(ferry_write(batch->up, *to, at, (char *)work->in + at, batch->bytes, NULL));
        if (from != NULL)
            must(ferry_read(batch->down, (char *)work->out + at, *from, at, batch->bytes, NULL));
    }
    must(ferry_finish(batch->up));
    must(ferry_finish(batch->down));
    return (now() - start) / (double)batch->count;
}

/* Both buffers are cleared first, so that the last turn's contents cannot pass. */
static void take_turn(const struct batch *batch, const struct workload *work,
                      struct figure *const figures[DIRECTIONS], int round)
{
    static const uint32_t zero;
    size_t total = batch->count * batch->bytes, items = total / sizeof(uint32_t);
    must(ferry_fill(batch->up, batch->first, 0, total, &zero, sizeof zero, NULL));
    must(ferry_fill(batch->up, batch->second, 0, total, &zero, sizeof zero, NULL));
    must(ferry_finish(batch->up));

    figure_record(figures[TO_DEVICE], round, time_copies(batch, work, &batch->first, NULL));
    figure_record(figures[TO_HOST], round, time_copies(batch, work, NULL, &batch->first));
    workload_verify(work, 0, items, 0);

    figure_record(figures[BOTH_WAYS], round,
                  time_copies(batch, work, &batch->second, &batch->first));
    workload_verify(work, 0, items, 0);
    time_copies(batch, work, NULL, &batch->second);
    workload_verify(work, 0, items, 0);
}

static struct figure *add_figure(struct report *report, int memory, int direction, size_t bytes)
{
    static const char *const memories[] = {"pageable", "pinned"};
    static const char *const names[] = {"to_device", "to_host", "both_ways"};
    static const char *const labels[] = {"to the device", "to the host", "each way at once"};
    static const char *const curves[] = {"to device", "to host", "both"};
    char name[sizeof report->figures->name];
    snprintf(name, sizeof name, "%s_%s_%zu", memories[memory], names[direction], bytes);
    struct figure *figure =
        report_timing(report, name, direction == BOTH_WAYS ? 2 * bytes : bytes, "%s, %s %s",
                      memories[memory], size_format((double)bytes).text, labels[direction]);
    figure_put_on_curve(figure, bytes, "%s, %s", memories[memory], curves[direction]);
    return figure;
}

struct link {
    const struct rig *rig;
    ferry_queue *down;
    struct workload works[MEMORIES];
    struct figure pinning; /* given up if there is no pinned workload */
};

static void compare_with_memcpy(struct report *report, struct figure *const pageable[DIRECTIONS],
                                const struct figure *copy)
{
    figure_aim(report_ratio(report, "write_cost", pageable[TO_DEVICE], copy,
                            "pageable, to the device / memcpy"),
               AT_MOST, 1);
    figure_aim(report_ratio(report, "read_cost", pageable[TO_HOST], copy,
                            "pageable, to the host / memcpy"),
               AT_MOST, 1);
}

static void measure_size(const struct link *link, struct report *report, size_t bytes)
{
    const struct rig *rig = link->rig;
    struct batch batch = {.up = rig->queue,
                          .down = link->down,
                          .bytes = bytes,
                          .count = MIN(rig->bytes / bytes, COPIES_MAX)};
    ferry_pool *pool;
    must(ferry_pool_create(rig->device, NULL, &pool));
    bool room = fits(ferry_alloc(pool, batch.count * bytes, 0, &batch.first)) &&
                fits(ferry_alloc(pool, batch.count * bytes, 0, &batch.second));

    struct figure *figures[MEMORIES][DIRECTIONS];
    for (int memory = 0; memory < MEMORIES; memory++)
        for (int direction = 0; direction < DIRECTIONS; direction++) {
            struct figure *figure = add_figure(report, memory, direction, bytes);
            figures[memory][direction] = figure;
            if (!room)
                figure_give_up(figure, ferry_error());
            else if (link->works[memory].bytes == 0)
                figure_give_up(figure, link->pinning.why_not);
        }

    struct figure *copy = NULL;
    if (bytes == rig->bytes)
        copy = report_timing(report, "memcpy", bytes, "one memcpy of %s",
                             size_format((double)bytes).text);

    for (int round = WARM_UP; round < rig->rounds; round++) {
        if (copy != NULL)
            figure_record(copy, round, workload_time_memcpy(&link->works[PAGEABLE]));
        for (int memory = 0; memory < MEMORIES && room; memory++)
            if (link->works[memory].bytes > 0)
                take_turn(&batch, &link->works[memory], figures[memory], round);
    }
    if (copy != NULL)
        compare_with_memcpy(report, figures[PAGEABLE], copy);

    if (batch.second.id != 0)
        must(ferry_free(batch.second));
    if (batch.first.id != 0)
        must(ferry_free(batch.first));
    must(ferry_pool_destroy(pool));
}

static void run(const struct rig *rig, struct report *report)
{
    struct link link = {.rig = rig, .works[PAGEABLE] = workload_create(rig->bytes)};
    must(ferry_queue_create(rig->device, NULL, &link.down));
    if (!pinned_workload(rig->device, rig->bytes, &link.works[PINNED]))
        figure_give_up(&link.pinning, ferry_error());

    report->curves_by = "the size of one copy";
    for (size_t bytes = SMALLEST; bytes < rig->bytes; bytes *= SIZE_FACTOR)
        measure_size(&link, report, bytes);
    measure_size(&link, report, rig->bytes);
    workload_destroy(&link.works[PAGEABLE]);
}

const struct measure bandwidth_measure = {
    "bandwidth", "one copy, by size, kind of host memory and direction", run};
