/* A run as a whole: its start, its end and its statistics. ferry_pipeline_run() enqueues
 * run_task(), which starts the first chunk on its path with feed_next() in feed.c, or with
 * shared_begin() in shared.c. */
#include "async/core/scheduler.h"
#include "async/core/submission.h"
#include "async/pipeline/pipeline.h"
#include "pool/base/error.h"
#include "pool/base/versioned_struct.h"

#include <string.h>

void run_end(ferry_pipeline *pipeline)
{
    pipeline->ending = true;
    queue_resume(pipeline->runs);
}

/* Any failure stops the feed queue. Chunks that come before the failure still reach the sink. */
void run_queue_failed(struct queue_group *group, ferry_queue *queue)
{
    ferry_pipeline *pipeline = CONTAINER_OF(group, ferry_pipeline, group);
    queue_fail(group->queues[FEED_QUEUE], queue->failure);
    if (pipeline->slots[0].copy_queue)
        shared_wake_slots(pipeline);
    run_end(pipeline);
}

void run_cancel(ferry_pipeline *pipeline, const char *message)
{
    for (size_t i = 0; !queue_is_idle(pipeline->runs) && i < pipeline->group.count; i++)
        queue_cancel(pipeline->group.queues[i], message);
}

/* Returns the run's failure, or NULL. A failure of the drain queue comes first, because it lies
 * earliest in the stream. run_queue_failed() passes every other failure to the feed queue. */
static struct failure *run_failure(const ferry_pipeline *pipeline)
{
    struct failure *failure = pipeline->group.queues[DRAIN_QUEUE]->failure;
    return failure ? failure : pipeline->group.queues[FEED_QUEUE]->failure;
}

static ferry_status begin(ferry_pipeline *pipeline)
{
    pipeline->begun = true;
    pipeline->stopped = 0;
    memcpy(pipeline->carry, pipeline->initial_history, pipeline->history_bytes);
    drain_begin(pipeline);
    strategy_choose(pipeline);
    return pipeline->source.strategy == STRATEGY_SHARED ? shared_begin(pipeline)
                                                        : feed_next(pipeline);
}

/* Work on one queue may enqueue more on another, so this waits until all are idle at once. */
static void wait_until_idle(const struct queue_group *group)
{
    for (bool waited = true; waited;) {
        waited = false;
        for (size_t i = 0; i < group->count; i++) {
            waited |= !queue_is_idle(group->queues[i]);
            queue_wait_until_idle(group->queues[i]);
        }
    }
}

static ferry_status finish(ferry_pipeline *pipeline)
{
    engine_lock();
    wait_until_idle(&pipeline->group);
    failure_release(pipeline->feed.source_failure);
    struct failure *failure = run_failure(pipeline);
    if (failure)
        queue_fail(pipeline->runs, failure);
    engine_unlock();

    endpoint_io_finish(&pipeline->source);
    endpoint_io_finish(&pipeline->sink);
    pipeline->stopped = clock_now();
    return failure ? FERRY_CANCELLED : FERRY_OK;
}

/* The run's only task. Its first call begins the run and parks. run_end() resumes it, and the
 * second call waits for the remaining chunks. The end of this task is the run's signal. */
static ferry_status run_task(void *user)
{
    ferry_pipeline *pipeline = user;
    ferry_status status = pipeline->begun ? FERRY_OK : begin(pipeline);
    if (status != FERRY_OK) {
        pipeline->stopped = clock_now();
        return status;
    }
    return pipeline->ending ? finish(pipeline) : FERRY_PENDING;
}

static void reset(ferry_pipeline *pipeline)
{
    pipeline->feed = (struct feed){0};
    pipeline->begun = false;
    pipeline->ending = false;
    pipeline->source.position = 0;
    pipeline->sink.position = 0;
    pipeline->chunks = pipeline->items_done = pipeline->bytes_done = 0;
    uint64_t now = clock_now();
    pipeline->started = now;
    pipeline->stopped = now; /* for a run that fails before begin(), which clears this */
    pipeline->source_time = pipeline->stage_time = pipeline->sink_time = (struct stopwatch){0};
    for (size_t i = 0; i < pipeline->slot_count; i++) {
        struct slot *slot = &pipeline->slots[i];
        slot->computed = slot->drained = (ferry_signal){0};
        slot->state = SLOT_UNUSED;
        slot->in_used = slot->out_used = SIZE_MAX;
    }

    queue_forget_failure(pipeline->runs);
    for (size_t i = 0; i < pipeline->group.count; i++) {
        ferry_queue *queue = pipeline->group.queues[i];
        queue->busy = 0;
        queue_forget_failure(queue);
        if (queue->failure) /* its device is lost */
            run_queue_failed(&pipeline->group, queue);
    }
}

static ferry_status run(ferry_pipeline *pipeline, const ferry_source *source,
                        const ferry_sink *sink, ferry_signal *done)
{
    struct endpoint from, to;
    ferry_status status = endpoints_open(source, sink, &pipeline->options, &from, &to);
    if (status != FERRY_OK)
        return status;

    struct submission submission;
    submission_begin_admitted(&submission, pipeline->runs);
    if (!queue_is_idle(pipeline->runs))
        submission.status = fail(FERRY_BUSY, "the pipeline is running; wait for that run's signal");
    submission.host_memory[0] = from.kind == ENDPOINT_MEMORY ? from.memory : NULL;
    submission.host_memory[1] = to.kind == ENDPOINT_MEMORY ? to.memory : NULL;
    submission_add_task(&submission, run_task, pipeline, JOB_BRIEF);
    if (submission.status == FERRY_OK) {
        reset(pipeline);
        pipeline->source.endpoint = from;
        pipeline->sink.endpoint = to;
    }
    return submission_end(&submission, NULL, 0, done);
}

ferry_status ferry_pipeline_run(ferry_pipeline *pipeline, ferry_source source, ferry_sink sink,
                                ferry_signal *done)
{
    ferry_status status = check_given(pipeline, "the pipeline");
    return signal_refusal(status == FERRY_OK ? run(pipeline, &source, &sink, done) : status, done);
}

ferry_status ferry_pipeline_cancel(ferry_pipeline *pipeline)
{
    ferry_status status = check_given(pipeline, "the pipeline");
    if (status != FERRY_OK)
        return status;
    engine_lock();
    run_cancel(pipeline, "the run was cancelled");
    engine_unlock();
    return FERRY_OK;
}

static double seconds(uint64_t nanoseconds)
{
    return (double)nanoseconds / 1e9;
}

static ferry_part slowest(const ferry_pipeline_info *info)
{
    double most = fmax(info->device_seconds, fmax(info->source_seconds, info->sink_seconds));
    if (most == 0)
        return FERRY_PART_NONE;
    if (most == info->device_seconds)
        return FERRY_PART_DEVICE;
    return most == info->source_seconds ? FERRY_PART_SOURCE : FERRY_PART_SINK;
}

ferry_status ferry_pipeline_describe(ferry_pipeline *pipeline, ferry_pipeline_info *info)
{
    ferry_status status = check_given(pipeline, "the pipeline");
    if (status != FERRY_OK)
        return status;
    engine_lock();
    /* If the stage does the work itself, or waits for it, that counts as the device's time too. */
    uint64_t busiest = pipeline->stage_time.total, stopped = pipeline->stopped;
    for (size_t i = DEVICE_QUEUES; i < pipeline->group.count - copy_queue_count(pipeline); i++)
        busiest = max_size(busiest, pipeline->group.queues[i]->busy);
    ferry_pipeline_info ours = {
        .chunk_items = pipeline->options.chunk_items,
        .depth = pipeline->options.depth,
        .chunks = pipeline->chunks,
        .items_done = pipeline->items_done,
        .bytes_done = pipeline->bytes_done,
        .bytes_out = pipeline->sink.position,
        .bytes_in = pipeline->source.position,
        .source_seconds = seconds(pipeline->source_time.total),
        .device_seconds = seconds(busiest),
        .sink_seconds = seconds(pipeline->sink_time.total),
    };
    if (pipeline->started != 0)
        ours.seconds = seconds((stopped != 0 ? stopped : clock_now()) - pipeline->started);
    engine_unlock();
    ours.slowest = slowest(&ours);
    return versioned_struct_write(info, &ours, sizeof ours);
}
