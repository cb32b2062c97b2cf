/* A large write and a large read, against a stream of MPI_Send() at its best message size. */
#include "bench/common/size.h"
#include "bench/peers/mpi/bare.h"
#include "bench/peers/mpi/measures.h"

#include <sys/param.h>

enum { SMALLEST_MESSAGE = 64 << 10, TRIAL_BYTES = 64 << 20, TRIALS = 3 };

struct messages {
    size_t up, down;
};

struct timings {
    struct figure *up, *down;
};

/* A size is judged by its fastest trial, and the sizes take turns, so that a burst of other load
 * cannot cost one its place. */
static struct messages best_messages(const struct workload *whole)
{
    struct workload work = workload_place(whole->in, whole->out, MIN(whole->bytes, TRIAL_BYTES));
    struct messages best = {0};
    struct both_ways least = {INFINITY, INFINITY};
    for (int trial = 0; trial < TRIALS; trial++)
        for (size_t size = SMALLEST_MESSAGE; size <= work.bytes; size *= 4) {
            struct both_ways seconds = bare_streams(&work, size, size);
            best.up = seconds.up < least.up ? size : best.up;
            best.down = seconds.down < least.down ? size : best.down;
            least = (struct both_ways){fmin(least.up, seconds.up), fmin(least.down, seconds.down)};
        }
    return best;
}

static struct both_ways time_ferry(const struct rig *rig, const char *name,
                                   const struct workload *work)
{
    struct rig remote = remote_open(rig, name);
    ferry_pool_options options = {.struct_size = sizeof options, .reserve = work->bytes};
    ferry_pool *pool;
    ferry_buffer buffer;
    must(ferry_pool_create(remote.device, &options, &pool));
    must(ferry_wait(ferry_pool_warm(pool), FERRY_FOREVER));
    must(ferry_alloc(pool, work->bytes, 0, &buffer));

    double begun = now();
    must(ferry_write(remote.queue, buffer, 0, work->in, work->bytes, NULL));
    must(ferry_finish(remote.queue));
    double turned = now();
    must(ferry_read(remote.queue, work->out, buffer, 0, work->bytes, NULL));
    must(ferry_finish(remote.queue));
    struct both_ways seconds = {turned - begun, now() - turned};

    workload_verify(work, 0, work->items, 0);
    rig_close(&remote);
    return seconds;
}

static void record(struct timings timings, int round, struct both_ways seconds)
{
    figure_record(timings.up, round, seconds.up);
    figure_record(timings.down, round, seconds.down);
}

static void run(const struct rig *rig, struct report *report)
{
    size_t bytes = rig->bytes;
    struct workload work = workload_create(bytes);
    struct messages best = best_messages(&work);

    struct timings bare, ferry, process;
    bare.up = report_timing(report, "bare_write", bytes, "there: MPI_Send, at its best, %s each",
                            size_format((double)best.up).text);
    ferry.up = report_timing(report, "write", bytes, "there: %s", rig->wanted);
    process.up = report_timing(report, "process_write", bytes, "there: " USUAL_DEVICE);
    bare.down = report_timing(report, "bare_read", bytes, "back: MPI_Send, at its best, %s each",
                              size_format((double)best.down).text);
    ferry.down = report_timing(report, "read", bytes, "back: %s", rig->wanted);
    process.down = report_timing(report, "process_read", bytes, "back: " USUAL_DEVICE);
    for (int round = WARM_UP; round < rig->rounds; round++) {
        record(bare, round, bare_streams(&work, best.up, best.down));
        record(ferry, round, time_ferry(rig, rig->wanted, &work));
        record(process, round, time_ferry(rig, USUAL_DEVICE, &work));
    }
    workload_destroy(&work);

    size_t first_ratio = report->count;
    report_ratio(report, "write_speed", bare.up, ferry.up, "there: bare / ferry");
    report_ratio(report, "read_speed", bare.down, ferry.down, "back: bare / ferry");
    report_ratio(report, "process_write_speed", bare.up, process.up, "there: bare / on process");
    report_ratio(report, "process_read_speed", bare.down, process.down, "back: bare / on process");
    for (size_t i = first_ratio; i < report->count; i++)
        figure_aim(&report->figures[i], AT_LEAST, 0.85);
}

const struct measure transfers_measure = {
    "transfers", "a large write and read, against a stream of MPI_Send", run};
