/* The records of a device's mappings: present, departed or spare. */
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
        .settled = PTHREAD_COND_INITIALIZER,
        .departures = STAILQ_HEAD_INITIALIZER(map->departures),
        .spares = STAILQ_HEAD_INITIALIZER(map->spares),
    };
    buffer_init_bare(&map->reached, pool);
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
    STAILQ_CONCAT(&map->spares, &map->departures);
    while ((mapping = STAILQ_FIRST(&map->spares))) {
        STAILQ_REMOVE_HEAD(&map->spares, link);
        free(mapping->pointers);
        free(mapping);
    }
    buffer_release_bare(&map->reached);
    buffer_release_bare(&map->superseded);
    plan_free(map->spare_plan);
    pthread_cond_destroy(&map->settled);
    pthread_mutex_destroy(&map->lock);
    free(map);
}

static void forget_arrived(struct map *map)
{
    struct mapping *gone;
    while ((gone = STAILQ_FIRST(&map->departures)) && signal_ended(gone->moved)) {
        STAILQ_REMOVE_HEAD(&map->departures, link);
        if (gone->bytes > 0)
            range_table_remove(&map->pending_unmap, gone);
        STAILQ_INSERT_HEAD(&map->spares, gone, link);
    }
}

struct mapping *map_take_record(struct map *map, char *host, size_t bytes)
{
    forget_arrived(map);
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

static void free_copy(struct mapping *mapping)
{
    if (mapping->buffer)
        pool_free(mapping->buffer);
    free(mapping->pointers);
    mapping->buffer = NULL;
    mapping->pointers = NULL;
}

void map_give_record(struct map *map, struct mapping *mapping)
{
    free_copy(mapping);
    STAILQ_INSERT_HEAD(&map->spares, mapping, link);
}

void map_give_records(struct map *map, struct mapping_list *mappings)
{
    for (struct mapping *mapping; (mapping = STAILQ_FIRST(mappings));) {
        STAILQ_REMOVE_HEAD(mappings, link);
        map_give_record(map, mapping);
    }
}

void map_remove(struct map *map, struct mapping *mapping, ferry_signal download)
{
    range_table_remove(&map->present, mapping);
    if (signal_ended(download)) {
        map_give_record(map, mapping);
        return;
    }
    free_copy(mapping);
    /* This download waits for those that it overlaps, so it takes their place. */
    for (struct mapping *older;
         (older = range_table_find(&map->pending_unmap, mapping->host, mapping->bytes));
         older->bytes = 0) {
        range_table_remove(&map->pending_unmap, older);
        mapping->supersedes |=
            !signal_ended(older->moved) && older->moved.timeline != download.timeline;
        mapping->supersedes |= older->supersedes && buffer_in_use(&map->superseded);
        char *end = mapping->host + mapping->bytes, *older_end = older->host + older->bytes;
        mapping->host = older->host < mapping->host ? older->host : mapping->host;
        mapping->bytes = (size_t)((older_end > end ? older_end : end) - mapping->host);
    }
    mapping->moved = download;
    range_table_insert(&map->pending_unmap, mapping);
    STAILQ_INSERT_TAIL(&map->departures, mapping, link);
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
