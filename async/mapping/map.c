/* The records of a device's mappings. Each is present, a pending unmap, or spare. */
#include "async/mapping/map.h"

#include "async/core/device.h"
#include "pool/base/error.h"

#include <stdlib.h>

ferry_status map_create(ferry_pool *pool, struct map **result)
{
    struct map *map = *result = malloc(sizeof *map);
    if (!map)
        return fail_heap();
    *map = (struct map){
        .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
        .count_is_zero = PTHREAD_COND_INITIALIZER,
        .pending_unmap_list = STAILQ_HEAD_INITIALIZER(map->pending_unmap_list),
        .spares = STAILQ_HEAD_INITIALIZER(map->spares),
    };
    buffer_init_bare(&map->pointer_users, pool);
    buffer_init_bare(&map->superseded, pool);
    return FERRY_OK;
}

void map_destroy(struct map *map)
{
    if (!map)
        return;
    struct mapping *mapping;
    while ((mapping = RB_ROOT(&map->present))) {
        range_table_remove(&map->present, mapping);
        STAILQ_INSERT_HEAD(&map->spares, mapping, link);
    }
    STAILQ_CONCAT(&map->spares, &map->pending_unmap_list);
    while ((mapping = STAILQ_FIRST(&map->spares))) {
        STAILQ_REMOVE_HEAD(&map->spares, link);
        free(mapping->pointer_bits);
        free(mapping);
    }
    buffer_release_bare(&map->pointer_users);
    buffer_release_bare(&map->superseded);
    plan_free(map->spare_plan);
    pthread_cond_destroy(&map->count_is_zero);
    pthread_mutex_destroy(&map->lock);
    free(map);
}

/* Recycles the oldest pending unmaps, as far as their downloads have ended. */
static void recycle_ended_unmaps(struct map *map)
{
    struct mapping *unmapped;
    while ((unmapped = STAILQ_FIRST(&map->pending_unmap_list)) &&
           signal_ended(unmapped->transfer)) {
        STAILQ_REMOVE_HEAD(&map->pending_unmap_list, link);
        if (unmapped->bytes > 0)
            range_table_remove(&map->pending_unmap, unmapped);
        STAILQ_INSERT_HEAD(&map->spares, unmapped, link);
    }
}

struct mapping *map_new_record(struct map *map, char *host, size_t bytes)
{
    recycle_ended_unmaps(map);
    struct mapping *mapping = STAILQ_FIRST(&map->spares);
    if (mapping) {
        STAILQ_REMOVE_HEAD(&map->spares, link);
    } else if (!(mapping = aligned_alloc(CACHE_LINE, round_up(sizeof *mapping, CACHE_LINE)))) {
        (void)fail_heap();
        return NULL;
    }
    *mapping = (struct mapping){.host = host, .bytes = bytes};
    return mapping;
}

static void free_device_copy(struct mapping *mapping)
{
    if (mapping->buffer)
        pool_free(mapping->buffer);
    free(mapping->pointer_bits);
    mapping->buffer = NULL;
    mapping->pointer_bits = NULL;
}

void map_recycle_record(struct map *map, struct mapping *mapping)
{
    free_device_copy(mapping);
    STAILQ_INSERT_HEAD(&map->spares, mapping, link);
}

void map_recycle_records(struct map *map, struct mapping_list *mappings)
{
    for (struct mapping *mapping; (mapping = STAILQ_FIRST(mappings));) {
        STAILQ_REMOVE_HEAD(mappings, link);
        map_recycle_record(map, mapping);
    }
}

void map_remove(struct map *map, struct mapping *mapping, ferry_signal download)
{
    range_table_remove(&map->present, mapping);
    if (signal_ended(download)) {
        map_recycle_record(map, mapping);
        return;
    }
    free_device_copy(mapping);
    /* This download waits for the older ones that it overlaps, so it replaces them, and its range
     * grows to cover theirs. A replaced record stays in the list, with `bytes` set to 0. */
    for (struct mapping *older;
         (older = range_table_find(&map->pending_unmap, mapping->host, mapping->bytes));
         older->bytes = 0) {
        range_table_remove(&map->pending_unmap, older);
        mapping->supersedes |=
            !signal_ended(older->transfer) && older->transfer.timeline != download.timeline;
        mapping->supersedes |= older->supersedes && buffer_in_use(&map->superseded);
        char *end = mapping->host + mapping->bytes, *older_end = older->host + older->bytes;
        mapping->host = older->host < mapping->host ? older->host : mapping->host;
        mapping->bytes = (size_t)((older_end > end ? older_end : end) - mapping->host);
    }
    mapping->transfer = download;
    range_table_insert(&map->pending_unmap, mapping);
    STAILQ_INSERT_TAIL(&map->pending_unmap_list, mapping, link);
}

ferry_status map_find(struct map *map, const void *host, struct mapping **mapping)
{
    *mapping = range_table_find(&map->present, host, 1);
    if (*mapping)
        return FERRY_OK;
    return fail(FERRY_NOT_PRESENT, "no mapping on this device holds the address %p", host);
}

ferry_status ferry_lookup(ferry_device *device, const void *host, ferry_buffer *buffer,
                          size_t *offset)
{
    ferry_status status = check_given(device, "the device");
    if (status != FERRY_OK)
        return status;
    struct mapping *mapping;
    pthread_mutex_lock(&device->map->lock);
    status = map_find(device->map, host, &mapping);
    if (status == FERRY_OK && buffer)
        buffer->id = mapping->buffer->last_id;
    if (status == FERRY_OK && offset)
        *offset = (size_t)(mapping_mem_ref(mapping, host).at - mapping->buffer->start.at);
    pthread_mutex_unlock(&device->map->lock);
    return status;
}
