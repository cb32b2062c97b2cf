/* Time and resident memory of four jobs, each at its usual size and at ten times that. */
#include "bench/harness/fresh.h"
#include "bench/harness/measure.h"
#include "bench/harness/process_count.h"
#include "bench/harness/workload.h"

#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

enum { TENFOLD = 10, BUFFER_BYTES = 4 << 10 };

/* What a ratio may exceed its ideal by, for noise. Linear growth is 10, and quadratic 100. */
static const double allowance = 1.2;

/* One job at one size, in a process of its own. */
struct trial {
    struct rig rig;
    void (*job)(struct trial *trial);
    size_t count;
    ferry_kernel *light;
    double seconds, resident;
};

/* A job calls this when it holds the most. The clock stops for it. */
static void note_resident(struct trial *trial)
{
    double start = now();
    trial->resident += process_count_resident(trial->rig.worker);
    trial->seconds -= now() - start;
}

/* ---- A stream of `count` MiB, which is made and checked as it passes ---- */

struct ends {
    size_t items, made, checked;
};

static ferry_status make_items(void *to, size_t capacity, size_t *bytes, void *user)
{
    struct ends *ends = user;
    size_t first = ends->made, count = MIN(capacity / sizeof(uint32_t), ends->items - first);
    for (size_t i = 0; i < count; i++)
        ((uint32_t *)to)[i] = (uint32_t)(first + i);
    ends->made += count;
    *bytes = count * sizeof(uint32_t);
    return FERRY_OK;
}

static ferry_status check_items(const void *from, size_t bytes, void *user)
{
    struct ends *ends = user;
    size_t first = ends->checked, count = bytes / sizeof(uint32_t);
    for (size_t i = 0; i < count; i++)
        verify_item(first + i, ((const uint32_t *)from)[i], step_once((uint32_t)(first + i)));
    ends->checked += count;
    return FERRY_OK;
}

static void stream(struct trial *trial)
{
    struct ends ends = {.items = (trial->count << 20) / sizeof(uint32_t)};
    ferry_pipeline *pipeline;
    ferry_signal done;
    must(light_pipeline_create(trial->rig.device, trial->light, (struct shape){0}, &pipeline));
    must(ferry_pipeline_run(pipeline, ferry_from_callback(make_items, &ends),
                            ferry_to_callback(check_items, &ends), &done));
    must(ferry_wait(done, FERRY_FOREVER));
    verify_item(ends.items, ends.checked, ends.items);
    note_resident(trial);
    must(ferry_pipeline_destroy(pipeline));
}

/* ---- Buffers and queues, all alive at once ---- */

/* Each buffer is given its index and takes one step, on a queue of its own if `own_queues`. */
static void step_each(struct trial *trial, bool own_queues)
{
    struct slot {
        ferry_queue *queue;
        ferry_buffer buffer;
        uint32_t value;
    } *slots = must_malloc(trial->count * sizeof *slots);

    for (size_t i = 0; i < trial->count; i++) {
        struct slot *slot = &slots[i];
        *slot = (struct slot){.queue = trial->rig.queue, .value = (uint32_t)i};
        if (own_queues)
            must(ferry_queue_create(trial->rig.device, NULL, &slot->queue));
        must(ferry_alloc(ferry_device_pool(trial->rig.device), BUFFER_BYTES, 0, &slot->buffer));
        must(ferry_write(slot->queue, slot->buffer, 0, &slot->value, sizeof slot->value, NULL));
        must(light_launch(slot->queue, trial->light, ferry_at(slot->buffer, 0), 1));
    }
    note_resident(trial);

    for (size_t i = 0; i < trial->count; i++) {
        struct slot *slot = &slots[i];
        must(ferry_read(slot->queue, &slot->value, slot->buffer, 0, sizeof slot->value, NULL));
        must(ferry_free(slot->buffer));
        must(own_queues ? ferry_queue_destroy(slot->queue) : ferry_finish(slot->queue));
        verify_item(i, slot->value, step_once((uint32_t)i));
    }
    free(slots);
}

static void buffers(struct trial *trial)
{
    step_each(trial, false);
}

static void queues(struct trial *trial)
{
    step_each(trial, true);
}

/* ---- Launches that all wait behind a gate ---- */

static ferry_status await_gate(void *gate)
{
    while (sem_wait(gate) != 0)
        continue;
    return FERRY_OK;
}

static void backlog(struct trial *trial)
{
    ferry_queue_options options = {.struct_size = sizeof options, .backlog = trial->count + 2};
    ferry_queue *queue;
    ferry_buffer buffer;
    uint32_t value = 0, expected = 0;
    sem_t gate;
    sem_init(&gate, 0, 0);
    must(ferry_queue_create(trial->rig.device, &options, &queue));
    must(ferry_alloc(ferry_device_pool(trial->rig.device), sizeof value, 0, &buffer));
    must(ferry_write(queue, buffer, 0, &value, sizeof value, NULL));
    must(ferry_call(queue, await_gate, &gate, NULL));
    for (size_t i = 0; i < trial->count; i++) {
        must(light_launch(queue, trial->light, ferry_at(buffer, 0), 1));
        expected = step_once(expected);
    }
    note_resident(trial);

    sem_post(&gate);
    must(ferry_read(queue, &value, buffer, 0, sizeof value, NULL));
    must(ferry_free(buffer));
    must(ferry_queue_destroy(queue));
    sem_destroy(&gate);
    verify_item(0, value, expected);
}

/* ---- The comparison ---- */

static const struct job {
    const char *name, *what;
    size_t usual;
    void (*run)(struct trial *trial);
    double memory_growth; /* ideally */
} jobs[] = {{"stream", "MiB streamed", RIG_USUAL_BYTES >> 20, stream, 1},
            {"buffers", "buffers", 10000, buffers, TENFOLD},
            {"queues", "queues", 100, queues, TENFOLD},
            {"backlog", "queued launches", 10000, backlog, TENFOLD}};

static void run_trial(void *data)
{
    struct trial *trial = data;
    rig_open(&trial->rig);
    trial->light = light_build(trial->rig.device);
    trial->resident = -process_count_resident(trial->rig.worker);
    trial->seconds = -now();
    trial->job(trial);
    trial->seconds += now();
    rig_close(&trial->rig);
}

/* A figure at the usual size, one at ten times that, and what their ratio is to be called. */
struct pair {
    struct figure *at[2];
    char name[32], label[48];
};

static struct pair add_pair(struct report *report, const struct job *job, size_t count,
                            const char *cost, enum unit unit)
{
    struct pair pair;
    char name[sizeof report->figures->name];
    for (int large = 0; large < 2; large++) {
        snprintf(name, sizeof name, "%s_%s%s", job->name, cost, large ? "_tenfold" : "");
        pair.at[large] = report_figure(report, name, unit, "%zu %s: %s",
                                       large ? TENFOLD * count : count, job->what, cost);
    }
    snprintf(pair.name, sizeof pair.name, "%s_%s_growth", job->name, cost);
    snprintf(pair.label, sizeof pair.label, "ten times the %s: %s", job->name, cost);
    return pair;
}

static void aim_pair(struct report *report, const struct pair *pair, double ideal)
{
    figure_aim(report_ratio(report, pair->name, pair->at[1], pair->at[0], pair->label), AT_MOST,
               ideal * allowance);
}

static void run(const struct rig *rig, struct report *report)
{
    for (const struct job *job = jobs; job < jobs + sizeof jobs / sizeof *jobs; job++) {
        size_t count = rig_scale(rig, job->usual);
        struct pair time = add_pair(report, job, count, "time", UNIT_SECONDS);
        struct pair memory = add_pair(report, job, count, "memory", UNIT_BYTES);
        for (int round = WARM_UP; round < rig->rounds; round++)
            for (int large = 0; large < 2; large++) {
                struct trial trial = {.rig.wanted = rig->wanted,
                                      .job = job->run,
                                      .count = large ? TENFOLD * count : count};
                fresh_run(run_trial, &trial, sizeof trial);
                figure_record(time.at[large], round, trial.seconds);
                /* Less than a page cannot be seen, and would make no ratio. */
                figure_record(memory.at[large], round, fmax(trial.resident, getpagesize()));
            }
        aim_pair(report, &time, TENFOLD);
        aim_pair(report, &memory, job->memory_growth);
    }
}

const struct measure growth_measure = {
    "growth", "time and added resident memory, at ten times the usual job", run};
