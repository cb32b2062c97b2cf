/* Finding which new mappings a ferry_map() needs, and allocating their device memory.
 *
 * An allocation may wait, so the map lock is released for it. The table may change meanwhile, so
 * the spans are then looked up again, until every missing mapping has its memory.
 */
#include "async/core/device.h"
#include "async/core/zero.h"
#include "async/mapping/map.h"
#include "pool/base/error.h"

#include <stdlib.h>

/* Orders spans by address, and a span before those inside it. */
static int compare_spans(const void *left, const void *right)
{
    const struct span *a = *(struct span *const *)left, *b = *(struct span *const *)right;
    if (a->host != b->host)
        return COMPARE((uintptr_t)a->host, (uintptr_t)b->host);
    return a->bytes != b->bytes ? COMPARE(b->bytes, a->bytes) : a->must_exist - b->must_exist;
}

static bool holds(const struct span *outer, const struct span *inner)
{
    return range_fits((uintptr_t)inner->host - (uintptr_t)outer->host, inner->bytes, outer->bytes);
}

/* A group is a span and the spans inside it, which all share one mapping. Returns the end of the
 * group that starts at index `first` of `plan->order`. */
static size_t group_end(const struct plan *plan, size_t first)
{
    size_t end = first + 1;
    while (end < plan->order.count && holds(plan->order.items[first], plan->order.items[end]))
        end++;
    return end;
}

static ferry_status check_new(const struct span *span, const struct span *previous)
{
    if (span->must_exist)
        return span_refuse_absent(span);
    if (previous && ranges_overlap((uintptr_t)previous->host, previous->bytes,
                                   (uintptr_t)span->host, span->bytes))
        return fail(FERRY_OVERLAP,
                    "%zu bytes at %p and %zu bytes at %p overlap in part; also map a range that "
                    "holds both",
                    previous->bytes, (void *)previous->host, span->bytes, (void *)span->host);
    return FERRY_OK;
}

/* Returns a record for the span's new mapping. It reuses the one from the previous pass, if
 * `before` has it, and recycles those that it passes. `before` is in order of address. */
static struct mapping *record_for(struct map *map, const struct span *span,
                                  struct mapping_list *before)
{
    struct mapping *record;
    while ((record = STAILQ_FIRST(before)) && (uintptr_t)record->host <= (uintptr_t)span->host) {
        STAILQ_REMOVE_HEAD(before, link);
        if (record->host == span->host)
            return record;
        map_recycle_record(map, record);
    }
    return map_new_record(map, span->host, span->bytes);
}

/* One pass over the groups: gives each span its mapping. `created` is rebuilt as the list of
 * mappings that are not in the table, and `*all_allocated` says whether they all have memory. */
static ferry_status find_groups(struct plan *plan, struct mapping_list *created,
                                bool *all_allocated)
{
    struct mapping_list before = STAILQ_HEAD_INITIALIZER(before);
    STAILQ_CONCAT(&before, created);
    ferry_status status = FERRY_OK;
    const struct span *previous = NULL;
    *all_allocated = true;
    for (size_t first = 0, end; first < plan->order.count; first = end) {
        struct span *outer = plan->order.items[first];
        if ((status = span_find(plan->map, outer, NULL)) != FERRY_OK)
            break;
        if (!outer->mapping) {
            if ((status = check_new(outer, previous)) != FERRY_OK)
                break;
            if (!(outer->mapping = record_for(plan->map, outer, &before))) {
                status = FERRY_NO_MEMORY;
                break;
            }
            STAILQ_INSERT_TAIL(created, outer->mapping, link);
            *all_allocated &= outer->mapping->buffer != NULL;
        }
        end = group_end(plan, first);
        for (size_t i = first; i < end; i++)
            plan->order.items[i]->mapping = outer->mapping;
        previous = outer;
    }
    map_recycle_records(plan->map, &before);
    return status;
}

/* Returns whether the spans from `first` up to `end` upload every byte of their new mapping. */
static bool is_uploaded_whole(const struct plan *plan, const struct mapping *mapping, size_t first,
                              size_t end)
{
    size_t uploaded = 0;
    for (size_t i = first; i < end; i++) {
        const struct span *span = plan->order.items[i];
        size_t offset = (size_t)(span->host - mapping->host) + span->copied_offset;
        if (span->directions & TO_DEVICE && offset <= uploaded)
            uploaded = max_size(uploaded, offset + span->copied_bytes);
    }
    return uploaded == mapping->bytes;
}

/* Allocates a new mapping's device copy. It may start `skew` bytes into its buffer, so that the
 * data keeps the alignment of its type, or so that the span that asks for the most alignment gets
 * it. */
static ferry_status allocate(struct plan *plan, struct mapping *mapping, size_t first, size_t end)
{
    size_t align = 1, skew = (uintptr_t)mapping->host % _Alignof(max_align_t);
    for (size_t i = first; i < end; i++) {
        const struct span *span = plan->order.items[i];
        size_t offset = (size_t)(span->host - mapping->host);
        if (span->align > align && (skew + offset) % span->align != 0)
            skew = -offset & (span->align - 1);
        align = max_size(align, span->align);
    }
    ferry_status status = pool_alloc(plan->queue->device->pool, skew + mapping->bytes, align,
                                     OWNED_BY_MAPPING, &mapping->buffer);
    if (status == FERRY_OK && !is_uploaded_whole(plan, mapping, first, end)) {
        status = zero_before_use(mapping->buffer);
        mapping->is_stale = buffer_is_stale(mapping->buffer);
    }
    if (status != FERRY_OK && mapping->buffer) {
        pool_free(mapping->buffer);
        mapping->buffer = NULL;
    }
    if (status != FERRY_OK)
        return fail(status, "cannot map %zu bytes at %p: %s", mapping->bytes, (void *)mapping->host,
                    ferry_error());
    mapping->on_device = mem_ref_after(mapping->buffer->start, skew);
    return FERRY_OK;
}

/* Runs without the map lock, so it touches only the mappings in `created`. */
static ferry_status allocate_all(struct plan *plan, struct mapping_list *created)
{
    ferry_status status = FERRY_OK;
    struct mapping *next = STAILQ_FIRST(created);
    for (size_t first = 0, end; status == FERRY_OK && next; first = end) {
        end = group_end(plan, first);
        if (plan->order.items[first]->mapping != next)
            continue;
        if (!next->buffer)
            status = allocate(plan, next, first, end);
        next = STAILQ_NEXT(next, link);
    }
    return status;
}

static ferry_status check_span(const struct span *span)
{
    const struct mapping *mapping = span->mapping;
    if (span->rules & RULE_UNIQUE && mapping->map_count > 0)
        return fail(FERRY_ALREADY_MAPPED, "%zu bytes at %p lie in the mapping of %zu bytes at %p",
                    span->bytes, (void *)span->host, mapping->bytes, (void *)mapping->host);
    return span_check_alignment(span);
}

/* Calls allocate_all() with the map lock released. */
static ferry_status allocate_unlocked(struct plan *plan, struct mapping_list *created)
{
    struct map *map = plan->map;
    map->allocating++;
    pthread_mutex_unlock(&map->lock);
    ferry_status status = allocate_all(plan, created);
    pthread_mutex_lock(&map->lock);
    if (--map->allocating == 0)
        pthread_cond_broadcast(&map->count_is_zero);
    return status;
}

/* Frees this call's new mappings, and waits for other threads' maps to go on. Returns whether it
 * did so. A callback never does, because those maps may be waiting for the callback. */
static bool yield_to_other_maps(struct map *map, struct mapping_list *created)
{
    if (command_current())
        return false;
    map_recycle_records(map, created);
    pthread_cond_wait(&map->count_is_zero, &map->lock);
    return true;
}

/* Repeats lookup and allocation until all spans have mappings with memory. Memory may be short only
 * because another thread is mapping the same range. So a map that runs out of memory tries once
 * more, while no other map allocates. */
static ferry_status find_and_allocate(struct plan *plan, struct mapping_list *created)
{
    struct map *map = plan->map;
    ferry_status status;
    bool all_allocated, is_retrying = false;
    while ((status = find_groups(plan, created, &all_allocated)) == FERRY_OK && !all_allocated) {
        if ((is_retrying ? map->allocating : map->retrying) > 0 &&
            yield_to_other_maps(map, created))
            continue;
        if ((status = allocate_unlocked(plan, created)) == FERRY_OK)
            continue;
        if (status != FERRY_NO_MEMORY || is_retrying)
            break;
        is_retrying = true;
        map->retrying++;
    }
    if (is_retrying && --map->retrying == 0)
        pthread_cond_broadcast(&map->count_is_zero);
    return status;
}

ferry_status plan_find_or_create(struct plan *plan, struct mapping_list *created)
{
    ferry_status status =
        VECTOR_RESERVE(&plan->order, plan->spans.count) ? FERRY_OK : FERRY_NO_MEMORY;
    VECTOR_FOREACH(span, &plan->spans)
        if (status == FERRY_OK)
            VECTOR_PUSH(&plan->order) = span;
    if (plan->order.count > 1)
        qsort(plan->order.items, plan->order.count, sizeof(struct span *), compare_spans);

    pthread_mutex_lock(&plan->map->lock);
    if (status == FERRY_OK)
        status = find_and_allocate(plan, created);
    VECTOR_FOREACH(span, &plan->spans)
        if (status == FERRY_OK)
            status = check_span(span);
    return status;
}
