/* Acquiring and releasing a plan, and looking up the mappings of its spans. */
#include "async/mapping/plan.h"

#include "async/core/device.h"
#include "pool/base/error.h"

#include <stdlib.h>

ferry_status plan_acquire(ferry_queue *queue, enum purpose purpose, struct plan **result)
{
    struct map *map = queue->device->map;
    struct plan *plan = atomic_exchange(&map->spare_plan, NULL);
    if (!plan && !(plan = calloc(1, sizeof *plan)))
        return fail_heap();
    plan->queue = queue;
    plan->map = map;
    plan->purpose = purpose;
    plan->spans.count = plan->pointers.count = plan->order.count = plan->waits.count = 0;
    plan->uploads.copies.count = plan->downloads.copies.count = 0;
    plan->uploads.bytes = plan->downloads.bytes = 0;
    plan->addresses.count = plan->address_copies = plan->boxes.count = plan->buffers.count = 0;
    plan->follows_pointers = false;
    *result = plan;
    return FERRY_OK;
}

void plan_release(struct plan *plan)
{
    if (plan)
        plan_free(atomic_exchange(&plan->map->spare_plan, plan));
}

void plan_free(struct plan *plan)
{
    if (!plan)
        return;
    free(plan->spans.items);
    free(plan->pointers.items);
    free(plan->visited.items);
    free(plan->order.items);
    free(plan->waits.items);
    free(plan->uploads.copies.items);
    free(plan->downloads.copies.items);
    free(plan->addresses.items);
    free(plan->boxes.items);
    free(plan->buffers.items);
    free(plan);
}

inline ferry_status span_find(struct map *map, struct span *span, struct mapping *previous)
{
    size_t bytes = max_size(span->bytes, 1);
    const struct mapping *found = span->mapping =
        previous ? range_table_find_after(&map->present, previous, span->host, bytes)
                 : range_table_find(&map->present, span->host, bytes);
    if (!found || mapping_holds(found, span->host, bytes))
        return FERRY_OK;
    return fail(FERRY_OVERLAP,
                "%zu bytes at %p lie partly inside the mapping of %zu bytes at %p, and partly "
                "outside; unmap that first, then map a range that holds both",
                span->bytes, (void *)span->host, found->bytes, (void *)found->host);
}

ferry_status span_refuse_absent(const struct span *span)
{
    if (span->must_exist)
        return fail(FERRY_NOT_PRESENT, "no mapping on this device holds the address %p",
                    (void *)span->host);
    return fail(FERRY_NOT_PRESENT, "%zu bytes at %p%s are not mapped on this device", span->bytes,
                (void *)span->host, span->pointed_at ? ", which a pointer leads to," : "");
}

ferry_status span_check_alignment(const struct span *span)
{
    const struct mapping *mapping = span->mapping;
    if (span->align == 0 ||
        (mem_ref_device_address(mapping_mem_ref(mapping, span->host)) & (span->align - 1)) == 0)
        return FERRY_OK;
    return fail(FERRY_INVALID,
                "the range at %p cannot be aligned to %zu, as it lies in the mapping of %zu bytes "
                "at %p, which is aligned differently",
                (void *)span->host, span->align, mapping->bytes, (void *)mapping->host);
}

ferry_status plan_find(struct plan *plan, size_t first, size_t end, bool optional)
{
    struct mapping *previous = NULL;
    for (size_t i = first; i < end; i++) {
        struct span *span = &plan->spans.items[i];
        ferry_status status = span_find(plan->map, span, previous);
        if (status == FERRY_OK && !span->mapping && !optional)
            status = span_refuse_absent(span);
        if (status == FERRY_OK && span->mapping && span->align > 0)
            status = span_check_alignment(span);
        if (status != FERRY_OK)
            return status;
        previous = span->mapping;
    }
    return FERRY_OK;
}
