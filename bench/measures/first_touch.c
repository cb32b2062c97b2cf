/* What fresh memory costs before it is usable, from malloc() and from a pool, and whether any of
 * that cost is left for the first kernel to pay. */
#include "bench/common/size.h"
#include "bench/harness/fresh.h"
#include "bench/harness/measure.h"
#include "bench/harness/workload.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

enum { STREAMS_PER_POOL = 4, BLOCK_ITEMS = 1 << 18 };

/* The light kernel, applied to the index, because writing an input would touch the memory first. */
static const char source[] =
    "#include <ferry/kernel.h>\n"
    "FERRY_KERNEL void ramp(FERRY_GLOBAL uint32_t *x, uint64_t n, uint32_t a, uint32_t b)\n"
    "{\n"
    "    FERRY_FOR(i, n) x[i] = (uint32_t)i * a + b;\n"
    "}\n";

struct trial {
    const struct rig *rig;
    size_t bytes, items;
    ferry_kernel *ramp;
    uint32_t passes; /* so far; each writes other values than the last */
    uint32_t *block; /* BLOCK_ITEMS, for reading back */
};

static struct trial trial_create(const struct rig *rig)
{
    size_t bytes = rig->bytes * STREAMS_PER_POOL;
    struct trial trial = {.rig = rig,
                          .bytes = bytes,
                          .items = bytes / sizeof(uint32_t),
                          .block = must_malloc(BLOCK_ITEMS * sizeof(uint32_t))};
    must(ferry_kernel_build(rig->device, source, NULL, &trial.ramp));
    return trial;
}

static double time_malloc(size_t bytes)
{
    size_t page = (size_t)getpagesize();
    double start = now();
    volatile unsigned char *memory = must_malloc(bytes);
    for (size_t at = 0; at < bytes; at += page)
        memory[at] = 1;
    double seconds = now() - start;

    for (size_t at = 0; at < bytes; at += page)
        verify_item(at, memory[at], 1);
    free((void *)memory);
    return seconds;
}

static void verify_pass(const struct trial *trial, ferry_buffer buffer)
{
    ferry_queue *queue = trial->rig->queue;
    for (size_t first = 0; first < trial->items; first += BLOCK_ITEMS) {
        size_t items = MIN(BLOCK_ITEMS, trial->items - first);
        must(ferry_read(queue, trial->block, buffer, first * sizeof(uint32_t),
                        items * sizeof(uint32_t), NULL));
        must(ferry_finish(queue));
        for (size_t i = first; i < first + items; i++)
            verify_item(i, trial->block[i - first], (uint32_t)i * STEP_FACTOR + trial->passes);
    }
}

/* The first pass also allocates `buffer`, and its time includes that. */
static double time_pass(struct trial *trial, ferry_pool *pool, ferry_buffer *buffer)
{
    trial->passes++;
    double start = now();
    if (buffer->id == 0)
        must(ferry_alloc(pool, trial->bytes, 0, buffer));
    must(ferry_launch(trial->rig->queue, trial->ramp, trial->items,
                      FERRY_ARGS(ferry_at(*buffer, 0), ferry_u64(trial->items),
                                 ferry_u32(STEP_FACTOR), ferry_u32(trial->passes)),
                      NULL));
    must(ferry_finish(trial->rig->queue));
    double seconds = now() - start;
    verify_pass(trial, *buffer);
    return seconds;
}

static double time_cold_pass(struct trial *trial)
{
    ferry_pool *pool;
    ferry_buffer buffer = {0};
    must(ferry_pool_create(trial->rig->device, NULL, &pool));
    double seconds = time_pass(trial, pool, &buffer);
    must(ferry_free(buffer));
    must(ferry_pool_destroy(pool));
    return seconds;
}

struct warm_times {
    double created, warm; /* both from the start of ferry_pool_create() */
    double first_pass, second_pass;
};

static struct warm_times time_warm_pool(struct trial *trial)
{
    ferry_pool_options options = {.struct_size = sizeof options, .reserve = trial->bytes};
    ferry_pool *pool;
    ferry_buffer buffer = {0};
    struct warm_times times;

    double start = now();
    must(ferry_pool_create(trial->rig->device, &options, &pool));
    times.created = now() - start;
    must(ferry_wait(ferry_pool_warm(pool), FERRY_FOREVER));
    times.warm = now() - start;

    times.first_pass = time_pass(trial, pool, &buffer);
    times.second_pass = time_pass(trial, pool, &buffer);
    must(ferry_free(buffer));
    must(ferry_pool_destroy(pool));
    return times;
}

/* Whether the device can hold the buffer at all; if not, ferry_error() says why. */
static bool has_room(const struct rig *rig)
{
    ferry_pool *pool = ferry_device_pool(rig->device);
    ferry_buffer buffer;
    if (!fits(ferry_alloc(pool, rig->bytes * STREAMS_PER_POOL, 0, &buffer)))
        return false;
    must(ferry_free(buffer));
    must(ferry_pool_trim(pool, 0));
    return true;
}

static void compare_in_this_process(const struct rig *rig, struct report *report)
{
    struct trial trial = trial_create(rig);
    size_t bytes = trial.bytes;

    struct size_text size = size_format((double)bytes);
    struct figure *touched =
        report_timing(report, "malloc", bytes, "malloc %s and touch every page", size.text);
    struct figure *warm =
        report_timing(report, "pool_warm", bytes, "a pool of %s is warm after", size.text);
    struct figure *created =
        report_figure(report, "pool_created", UNIT_SECONDS, "its creation returns after");
    struct figure *cold =
        report_timing(report, "cold_pass", bytes, "a kernel's first pass, pool with no reserve");
    struct figure *first =
        report_timing(report, "first_pass", bytes, "a kernel's first pass, warm pool");
    struct figure *second = report_timing(report, "second_pass", bytes, "its second pass");

    bool room = has_room(rig);
    for (size_t i = 0; i < report->count && !room; i++)
        figure_give_up(&report->figures[i], ferry_error());

    for (int round = WARM_UP; round < rig->rounds && room; round++) {
        figure_record(touched, round, time_malloc(bytes));
        figure_record(cold, round, time_cold_pass(&trial));
        struct warm_times times = time_warm_pool(&trial);
        figure_record(created, round, times.created);
        figure_record(warm, round, times.warm);
        figure_record(first, round, times.first_pass);
        figure_record(second, round, times.second_pass);
    }

    figure_aim(report_ratio(report, "gain", touched, warm, "malloc / warm"), AT_LEAST, 4);
    figure_aim(report_ratio(report, "creation_share", created, warm, "creation / warm"), AT_MOST,
               0.01);
    report_ratio(report, "cold_pass_cost", cold, second, "first pass with no reserve / second");
    figure_aim(report_ratio(report, "first_pass_cost", first, second,
                            "first pass on a warm pool / second"),
               AT_MOST, 1.25);
    free(trial.block);
}

/* What a job in a fresh process is given, and what it found. */
struct fresh_sample {
    struct rig rig; /* not open */
    double seconds;
    char why_not[sizeof((struct figure){0}.why_not)];
};

static void touch_malloc(void *data)
{
    struct fresh_sample *sample = data;
    sample->seconds = time_malloc(sample->rig.bytes * STREAMS_PER_POOL);
}

static void open_and_warm(void *data)
{
    struct fresh_sample *sample = data;
    struct rig *rig = &sample->rig;
    rig->options.reserve = rig->bytes * STREAMS_PER_POOL;

    /* A GPU may admit only one process at a time. */
    double start = now();
    if (!rig_try_open(rig)) {
        snprintf(sample->why_not, sizeof sample->why_not, "%s", ferry_error());
        return;
    }
    ferry_pool *pool = ferry_device_pool(rig->device);
    must(ferry_wait(ferry_pool_warm(pool), FERRY_FOREVER));
    sample->seconds = now() - start;

    /* Outside the timing, a verified pass shows that all of the memory can be used. */
    struct trial trial = trial_create(rig);
    ferry_buffer buffer = {0};
    time_pass(&trial, pool, &buffer);
    must(ferry_free(buffer));
    free(trial.block);
    rig_close(rig);
}

/* A virtual machine may give large free blocks back to its host, and then takes ten times as long
 * to touch them. Huge pages come from just those blocks, and small ones mostly do not. Memory that
 * has just been released is there for both. */
static void use_pages_once(size_t bytes)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return;
    madvise(memory, bytes, MADV_HUGEPAGE);
    madvise(memory, bytes, MADV_POPULATE_WRITE);
    munmap(memory, bytes);
}

/* Takes a sample, unless the figure has been given up. */
static void time_fresh(const struct rig *rig, void (*job)(void *data), struct figure *figure,
                       int round)
{
    if (figure->why_not[0] != '\0')
        return;
    struct fresh_sample sample = {.rig = {.wanted = rig->wanted, .bytes = rig->bytes}};
    use_pages_once(rig->bytes * STREAMS_PER_POOL);
    fresh_run(job, &sample, sizeof sample);
    if (sample.why_not[0] != '\0')
        figure_give_up(figure, sample.why_not);
    figure_record(figure, round, sample.seconds);
}

static void compare_in_fresh_processes(const struct rig *rig, struct report *report)
{
    size_t bytes = rig->bytes * STREAMS_PER_POOL;
    struct size_text size = size_format((double)bytes);
    struct figure *touched = report_timing(report, "fresh_malloc", bytes,
                                           "a new process touches %s from malloc", size.text);
    struct figure *warm = report_timing(report, "fresh_warm", bytes,
                                        "a new process opens ferry with %s warm", size.text);
    if (strncmp(rig->name, "mpi:", strlen("mpi:")) == 0) {
        figure_give_up(warm, "a new process is not a rank of the MPI job");
    } else if (!has_room(rig)) {
        figure_give_up(touched, ferry_error());
        figure_give_up(warm, ferry_error());
    }

    for (int round = WARM_UP; round < rig->rounds; round++) {
        time_fresh(rig, touch_malloc, touched, round);
        time_fresh(rig, open_and_warm, warm, round);
    }
    figure_aim(report_ratio(report, "fresh_gain", touched, warm, "malloc / warm, in new processes"),
               AT_LEAST, 4);
}

static void run(const struct rig *rig, struct report *report)
{
    compare_in_this_process(rig, report);
    compare_in_fresh_processes(rig, report);
}

static const char name[] = "first-touch", summary[] = "fresh memory, cold and warmed";
const struct measure first_touch_measure = {name, summary, run};
const struct measure first_touch_overview = {name, summary, compare_in_fresh_processes};
