/* ferry_map(), ferry_update() and ferry_unmap(). Each builds a plan (see plan.h), and leaves the
 * table of mappings unchanged unless the queue accepts its commands. */
#include "async/core/device.h"
#include "async/mapping/map.h"
#include "pool/base/error.h"

/* Prepares for mappings that this call ends, or whose pointers it changes. A device copy must
 * outlive all commands that may reach it through a pointer, so it inherits their uses. Under
 * ferry_once(), the call also waits for all commands that use the device copy. The caller holds the
 * engine lock. */
static ferry_status wait_for_work(struct plan *plan)
{
    ferry_status status = FERRY_OK;
    VECTOR_FOREACH(span, &plan->spans) {
        struct mapping *mapping = span->mapping;
        if (status != FERRY_OK ||
            !(plan->purpose == FOR_MAP ? span->repoints : mapping->map_count == 0))
            continue;
        struct buffer *buffer = mapping->buffer;
        if (mapping->pointed_at &&
            (status = buffer_inherit_uses(buffer, &plan->map->pointer_users)) == FERRY_OK)
            status = buffer_expect_use(buffer, plan->queue->timeline->id);
        for (uint32_t i = 0; status == FERRY_OK && span->rules & RULE_ONCE && i < buffer->use_count;
             i++)
            status = plan_wait(plan, buffer->uses[i], true);
    }
    return status;
}

static ferry_status enqueue_computed(struct plan *plan, ferry_signal *done)
{
    struct submission submission;
    submission_begin_admitted(&submission, plan->queue);
    if (plan->purpose != FOR_UPDATE)
        submission.status = wait_for_work(plan);
    plan_add_waits(plan, &submission);
    plan_add_copies(plan, &submission, TO_DEVICE);
    plan_add_copies(plan, &submission, TO_HOST);
    if (TAILQ_EMPTY(&submission.commands))
        submission_add(&submission, COMMAND_MARK, 0);
    return plan_end(plan, &submission, NULL, 0, done);
}

static ferry_status enqueue(struct plan *plan, ferry_signal *done)
{
    ferry_status status = plan_compute(plan);
    if (status == FERRY_OK)
        status = enqueue_computed(plan, done);
    if (status != FERRY_OK)
        plan_undo(plan);
    return status;
}

/* After a map was accepted: records its upload in the mappings, and increments their counts. */
static void count_maps(struct plan *plan, ferry_signal done)
{
    VECTOR_FOREACH(span, &plan->spans) {
        struct mapping *mapping = span->mapping;
        if (span->repoints ||
            (mapping->map_count == 0 && (span->directions || mapping->pointer_bits))) {
            mapping->transfer = done;
            mapping->upload_pending = true;
        }
    }
    struct mapping *previous = NULL;
    VECTOR_FOREACH(span, &plan->spans) {
        span->mapping->map_count++;
        if (previous)
            previous->next_hint = span->mapping; /* later calls are likely to keep this order */
        previous = span->mapping;
    }
}

/* A new device copy that the map uploads whole was not zeroed. This records that the upload
 * overwrites it. If the upload fails, the next use of the copy zeroes it. */
static void note_overwriting(struct mapping_list *created, ferry_signal done)
{
    struct mapping *mapping;
    STAILQ_FOREACH(mapping, created, link)
        if (!mapping->is_stale && buffer_is_stale(mapping->buffer)) {
            mapping->buffer->overwritten = done;
            mapping->is_stale = true;
        }
}

static ferry_status map(struct plan *plan, ferry_signal *done)
{
    struct mapping_list created = STAILQ_HEAD_INITIALIZER(created);
    struct mapping *mapping;
    ferry_status status = plan_find_or_create(plan, &created);
    if (status == FERRY_OK) {
        STAILQ_FOREACH(mapping, &created, link)
            range_table_insert(&plan->map->present, mapping);
        if ((status = enqueue(plan, done)) == FERRY_OK) {
            count_maps(plan, *done);
            note_overwriting(&created, *done);
        } else {
            STAILQ_FOREACH(mapping, &created, link)
                range_table_remove(&plan->map->present, mapping);
        }
    }
    if (status != FERRY_OK)
        map_recycle_records(plan->map, &created);
    pthread_mutex_unlock(&plan->map->lock);
    return status;
}

static ferry_status update(struct plan *plan, ferry_signal *done)
{
    pthread_mutex_lock(&plan->map->lock);
    ferry_status status = plan_find(plan, 0, plan->spans.count, false);
    if (status == FERRY_OK)
        status = enqueue(plan, done);
    pthread_mutex_unlock(&plan->map->lock);
    return status;
}

/* Tries the fast path for rows. Returns false if the range needs the general path. */
static bool update_rows(struct plan *plan, const struct arg *range, ferry_signal *done,
                        ferry_status *status)
{
    pthread_mutex_lock(&plan->map->lock);
    bool computed = plan_compute_rows(plan, range);
    if (computed)
        *status = enqueue_computed(plan, done);
    pthread_mutex_unlock(&plan->map->lock);
    return computed;
}

/* After an unmap was accepted: removes the mappings whose count has reached 0. */
static void remove_unused(struct plan *plan, ferry_signal done)
{
    /* Spans that leave a pending unmap go first. Otherwise another span of the same mapping could
     * remove it without leaving one. */
    for (int leaves_pending = true; leaves_pending >= false; leaves_pending--)
        VECTOR_FOREACH(span, &plan->spans) {
            struct mapping *mapping = span->mapping;
            if (mapping->map_count > 0 || !mapping->buffer ||
                leaves_pending != (span->rules & RULE_ONCE && span->directions))
                continue;
            if (mapping->pointed_at)
                buffer_note_use(mapping->buffer, done);
            map_remove(plan->map, mapping, leaves_pending ? done : (ferry_signal){0});
        }
}

static ferry_status unmap(struct plan *plan, ferry_signal *done)
{
    pthread_mutex_lock(&plan->map->lock);
    ferry_status status = plan_find(plan, 0, plan->spans.count, false);
    size_t counted = 0;
    while (status == FERRY_OK && counted < plan->spans.count) {
        const struct span *span = &plan->spans.items[counted];
        if (span->mapping->map_count == 0) {
            status = fail(FERRY_NOT_PRESENT,
                          "the range at %p would unmap the mapping of %zu bytes at %p more often "
                          "than it was mapped",
                          (void *)span->host, span->mapping->bytes, (void *)span->mapping->host);
        } else {
            span->mapping->map_count--;
            counted++;
        }
    }
    if (status == FERRY_OK && (status = enqueue(plan, done)) == FERRY_OK)
        remove_unused(plan, *done);
    while (status != FERRY_OK && counted > 0)
        plan->spans.items[--counted].mapping->map_count++;
    pthread_mutex_unlock(&plan->map->lock);
    return status;
}

static ferry_status run_plan(struct plan *plan, const ferry_arg *ranges, size_t count,
                             ferry_signal *done)
{
    ferry_status status = FERRY_OK;
    if (plan->purpose == FOR_UPDATE && count == 1 && arg_view(ranges)->depth == DEPTH_ROWS &&
        update_rows(plan, arg_view(ranges), done, &status))
        return status;
    for (size_t i = 0; i < count; i++)
        if ((status = plan_add(plan, arg_view(&ranges[i]))) != FERRY_OK)
            return fail(status, "range %zu: %s", i + 1, ferry_error());
    return (plan->purpose == FOR_MAP      ? map
            : plan->purpose == FOR_UPDATE ? update
                                          : unmap)(plan, done);
}

static ferry_status map_op(enum purpose purpose, ferry_queue *queue, const ferry_arg *ranges,
                           size_t count, ferry_signal *done)
{
    struct plan *plan = NULL;
    ferry_signal unwanted;
    ferry_status status = check_given(queue, "the queue");
    if (status == FERRY_OK && count > 0)
        status = check_given(ranges, "the array of ranges");
    if (status == FERRY_OK)
        status = queue_wait_for_room(queue);
    if (status == FERRY_OK && (status = plan_acquire(queue, purpose, &plan)) == FERRY_OK)
        status = run_plan(plan, ranges, count, done ? done : &unwanted);
    plan_release(plan);
    return signal_refusal(status, done);
}

ferry_status ferry_map(ferry_queue *queue, const ferry_arg *ranges, size_t count,
                       ferry_signal *done)
{
    return map_op(FOR_MAP, queue, ranges, count, done);
}

ferry_status ferry_update(ferry_queue *queue, const ferry_arg *ranges, size_t count,
                          ferry_signal *done)
{
    return map_op(FOR_UPDATE, queue, ranges, count, done);
}

ferry_status ferry_unmap(ferry_queue *queue, const ferry_arg *ranges, size_t count,
                         ferry_signal *done)
{
    return map_op(FOR_UNMAP, queue, ranges, count, done);
}
