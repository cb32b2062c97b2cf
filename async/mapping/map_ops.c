/* Map, update and unmap. Each leaves the table as it was unless its work is accepted. */
#include "async/core/device.h"
#include "async/mapping/map.h"
#include "pool/base/error.h"

/* A copy that ends here must outlast the work that may reach it by a pointer. Under OpenMP's
 * rule, all work on a copy comes before its last unmap, and before a map changes its pointers.
 * Needs the engine's lock. */
static ferry_status wait_for_work(struct plan *plan)
{
    ferry_status status = FERRY_OK;
    VECTOR_FOREACH(span, &plan->spans) {
        struct mapping *mapping = span->mapping;
        if (status != FERRY_OK || !(plan->purpose == FOR_MAP ? span->repoints : mapping->uses == 0))
            continue;
        struct buffer *buffer = mapping->buffer;
        if (mapping->pointed_at &&
            (status = buffer_inherit_uses(buffer, &plan->map->reached)) == FERRY_OK)
            status = buffer_expect_use(buffer, plan->queue->timeline->id);
        for (uint32_t i = 0; status == FERRY_OK && span->rules & RULE_ONCE && i < buffer->use_count;
             i++)
            status = plan_wait(plan, buffer->uses[i], true);
    }
    return status;
}

static ferry_status enqueue_routed(struct plan *plan, ferry_signal *done)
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
    ferry_status status = plan_route(plan);
    if (status == FERRY_OK)
        status = enqueue_routed(plan, done);
    if (status != FERRY_OK)
        plan_undo(plan);
    return status;
}

static void count_uses(struct plan *plan, ferry_signal done)
{
    VECTOR_FOREACH(span, &plan->spans) {
        struct mapping *mapping = span->mapping;
        if (span->repoints || (mapping->uses == 0 && (span->directions || mapping->pointers))) {
            mapping->moved = done;
            mapping->upload_pending = true;
        }
    }
    struct mapping *previous = NULL;
    VECTOR_FOREACH(span, &plan->spans) {
        span->mapping->uses++;
        if (previous)
            previous->next_hint = span->mapping; /* later calls are likely to keep this order */
        previous = span->mapping;
    }
}

/* A new copy that the map sends whole has not been zeroed. If the map fails, its next use will. */
static void note_overwriting(struct mapping_list *made, ferry_signal done)
{
    struct mapping *mapping;
    STAILQ_FOREACH(mapping, made, link)
        if (!mapping->is_stale && buffer_is_stale(mapping->buffer)) {
            mapping->buffer->overwritten = done;
            mapping->is_stale = true;
        }
}

static ferry_status map(struct plan *plan, ferry_signal *done)
{
    struct mapping_list made = STAILQ_HEAD_INITIALIZER(made);
    struct mapping *mapping;
    ferry_status status = plan_place(plan, &made);
    if (status == FERRY_OK) {
        STAILQ_FOREACH(mapping, &made, link)
            range_table_insert(&plan->map->present, mapping);
        if ((status = enqueue(plan, done)) == FERRY_OK) {
            count_uses(plan, *done);
            note_overwriting(&made, *done);
        } else {
            STAILQ_FOREACH(mapping, &made, link)
                range_table_remove(&plan->map->present, mapping);
        }
    }
    if (status != FERRY_OK)
        map_give_records(plan->map, &made);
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

/* False if the range must take the general way. */
static bool update_rows(struct plan *plan, const struct arg *range, ferry_signal *done,
                        ferry_status *status)
{
    pthread_mutex_lock(&plan->map->lock);
    bool routed = plan_route_rows(plan, range);
    if (routed)
        *status = enqueue_routed(plan, done);
    pthread_mutex_unlock(&plan->map->lock);
    return routed;
}

static void remove_unused(struct plan *plan, ferry_signal done)
{
    /* Those that depart go first: another span of the same mapping would end it without that. */
    for (int departing = true; departing >= false; departing--)
        VECTOR_FOREACH(span, &plan->spans) {
            struct mapping *mapping = span->mapping;
            if (mapping->uses > 0 || !mapping->buffer ||
                departing != (span->rules & RULE_ONCE && span->directions))
                continue;
            if (mapping->pointed_at)
                buffer_note_use(mapping->buffer, done);
            map_remove(plan->map, mapping, departing ? done : (ferry_signal){0});
        }
}

static ferry_status unmap(struct plan *plan, ferry_signal *done)
{
    pthread_mutex_lock(&plan->map->lock);
    ferry_status status = plan_find(plan, 0, plan->spans.count, false);
    size_t counted = 0;
    while (status == FERRY_OK && counted < plan->spans.count) {
        const struct span *span = &plan->spans.items[counted];
        if (span->mapping->uses == 0) {
            status = fail(FERRY_NOT_PRESENT,
                          "the range at %p would unmap the mapping of %zu bytes at %p more often "
                          "than it was mapped",
                          (void *)span->host, span->mapping->bytes, (void *)span->mapping->host);
        } else {
            span->mapping->uses--;
            counted++;
        }
    }
    if (status == FERRY_OK && (status = enqueue(plan, done)) == FERRY_OK)
        remove_unused(plan, *done);
    while (status != FERRY_OK && counted > 0)
        plan->spans.items[--counted].mapping->uses++;
    pthread_mutex_unlock(&plan->map->lock);
    return status;
}

static ferry_status carry_out(struct plan *plan, const ferry_arg *ranges, size_t count,
                              ferry_signal *done)
{
    ferry_status status = FERRY_OK;
    if (plan->purpose == FOR_UPDATE && count == 1 && arg_open(ranges)->depth == DEPTH_ROWS &&
        update_rows(plan, arg_open(ranges), done, &status))
        return status;
    for (size_t i = 0; i < count; i++)
        if ((status = plan_add(plan, arg_open(&ranges[i]))) != FERRY_OK)
            return fail(status, "range %zu: %s", i + 1, ferry_error());
    return (plan->purpose == FOR_MAP      ? map
            : plan->purpose == FOR_UPDATE ? update
                                          : unmap)(plan, done);
}

static ferry_status call(enum purpose purpose, ferry_queue *queue, const ferry_arg *ranges,
                         size_t count, ferry_signal *done)
{
    struct plan *plan = NULL;
    ferry_signal unwanted;
    ferry_status status = check_given(queue, "the queue");
    if (status == FERRY_OK && count > 0)
        status = check_given(ranges, "the array of ranges");
    if (status == FERRY_OK)
        status = queue_wait_for_room(queue);
    if (status == FERRY_OK && (status = plan_take(queue, purpose, &plan)) == FERRY_OK)
        status = carry_out(plan, ranges, count, done ? done : &unwanted);
    plan_give(plan);
    return signal_refusal(status, done);
}

ferry_status ferry_map(ferry_queue *queue, const ferry_arg *ranges, size_t count,
                       ferry_signal *done)
{
    return call(FOR_MAP, queue, ranges, count, done);
}

ferry_status ferry_update(ferry_queue *queue, const ferry_arg *ranges, size_t count,
                          ferry_signal *done)
{
    return call(FOR_UPDATE, queue, ranges, count, done);
}

ferry_status ferry_unmap(ferry_queue *queue, const ferry_arg *ranges, size_t count,
                         ferry_signal *done)
{
    return call(FOR_UNMAP, queue, ranges, count, done);
}
