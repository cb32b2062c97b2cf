/* Which new mappings a map needs, and memory for them.
 *
 * An allocation may wait, so it is made with the lock dropped. The table may have changed by then,
 * so the spans are looked up again, until all that are missing have their memory.
 */
#include "async/core/device.h"
#include "async/core/zero.h"
#include "async/mapping/map.h"
#include "pool/base/error.h"

#include <stdlib.h>

/* By address, and a range before those inside it. */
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

/* The end of the group of spans that the one at `first` holds, which share its mapping. */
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
                    "%zu bytes at %p and %zu bytes at %p overlap in part; map a range that holds "
                    "both as well",
                    previous->bytes, (void *)previous->host, span->bytes, (void *)span->host);
    return FERRY_OK;
}

/* Takes the record for a span from those made before, which are in the same order, or anew. */
static struct mapping *record_for(struct map *map, const struct span *span,
                                  struct mapping_list *before)
{
    struct mapping *record;
    while ((record = STAILQ_FIRST(before)) && (uintptr_t)record->host <= (uintptr_t)span->host) {
        STAILQ_REMOVE_HEAD(before, link);
        if (record->host == span->host)
            return record;
        map_give_record(map, record);
    }
    return map_take_record(map, span->host, span->bytes);
}

static ferry_status find_groups(struct plan *plan, struct mapping_list *made, bool *all_placed)
{
    struct mapping_list before = STAILQ_HEAD_INITIALIZER(before);
    STAILQ_CONCAT(&before, made);
    ferry_status status = FERRY_OK;
    const struct span *previous = NULL;
    *all_placed = true;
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
            STAILQ_INSERT_TAIL(made, outer->mapping, link);
            *all_placed &= outer->mapping->buffer != NULL;
        }
        end = group_end(plan, first);
        for (size_t i = first; i < end; i++)
            plan->order.items[i]->mapping = outer->mapping;
        previous = outer;
    }
    map_give_records(plan->map, &before);
    return status;
}

/* Whether the map that makes a mapping moves all of its bytes to the device. */
static bool is_sent_whole(const struct plan *plan, const struct mapping *mapping, size_t first,
                          size_t end)
{
    size_t sent = 0;
    for (size_t i = first; i < end; i++) {
        const struct span *span = plan->order.items[i];
        size_t offset = (size_t)(span->host - mapping->host) + span->copied_offset;
        if (span->directions & TO_DEVICE && offset <= sent)
            sent = max_size(sent, offset + span->copied_bytes);
    }
    return sent == mapping->bytes;
}

/* The copy may start off its buffer's boundary: so that what lies in it keeps the alignment of
 * its type, or so that the span that asks for the most alignment gets it. */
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
    if (status == FERRY_OK && !is_sent_whole(plan, mapping, first, end)) {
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
    mapping->copy = mem_ref_after(mapping->buffer->start, skew);
    return FERRY_OK;
}

/* Without the lock, so it touches no mapping but those that were made. */
static ferry_status allocate_all(struct plan *plan, struct mapping_list *made)
{
    ferry_status status = FERRY_OK;
    struct mapping *next = STAILQ_FIRST(made);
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

static ferry_status check_placed(const struct span *span)
{
    const struct mapping *mapping = span->mapping;
    if (span->rules & RULE_UNIQUE && mapping->uses > 0)
        return fail(FERRY_ALREADY_MAPPED, "%zu bytes at %p lie in the mapping of %zu bytes at %p",
                    span->bytes, (void *)span->host, mapping->bytes, (void *)mapping->host);
    return span_check_alignment(span);
}

/* Drops the lock meanwhile. */
static ferry_status allocate_unlocked(struct plan *plan, struct mapping_list *made)
{
    struct map *map = plan->map;
    map->allocating++;
    pthread_mutex_unlock(&map->lock);
    ferry_status status = allocate_all(plan, made);
    pthread_mutex_lock(&map->lock);
    if (--map->allocating == 0)
        pthread_cond_broadcast(&map->settled);
    return status;
}

/* Gives up what was made, and lets other maps go on. Those may be waiting for a callback, so a
 * callback does not wait for them. Returns whether it waited. */
static bool make_way(struct map *map, struct mapping_list *made)
{
    if (command_current())
        return false;
    map_give_records(map, made);
    pthread_cond_wait(&map->settled, &map->lock);
    return true;
}

/* Memory may be short only because another thread is making a copy of the same range. So a map
 * that finds none tries once more, while no other allocates. */
static ferry_status place_all(struct plan *plan, struct mapping_list *made)
{
    struct map *map = plan->map;
    ferry_status status;
    bool all_placed, insists = false;
    while ((status = find_groups(plan, made, &all_placed)) == FERRY_OK && !all_placed) {
        if ((insists ? map->allocating : map->insisting) > 0 && make_way(map, made))
            continue;
        if ((status = allocate_unlocked(plan, made)) == FERRY_OK)
            continue;
        if (status != FERRY_NO_MEMORY || insists)
            break;
        insists = true;
        map->insisting++;
    }
    if (insists && --map->insisting == 0)
        pthread_cond_broadcast(&map->settled);
    return status;
}

ferry_status plan_place(struct plan *plan, struct mapping_list *made)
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
        status = place_all(plan, made);
    VECTOR_FOREACH(span, &plan->spans)
        if (status == FERRY_OK)
            status = check_placed(span);
    return status;
}
