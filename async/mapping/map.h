/* Creating and destroying a device's struct map, and adding and removing its mappings. */
#ifndef ASYNC_MAPPING_MAP_H
#define ASYNC_MAPPING_MAP_H

#include "async/mapping/plan.h"

/* Both are called with no lock held. map_destroy() accepts NULL, and leaves the device copies for
 * the pool to free. */
ferry_status map_create(ferry_pool *pool, struct map **map);
void map_destroy(struct map *map);

/* ---- Called with the map lock held ---- */

/* Returns a record for a new mapping, or NULL with the error set if the host is out of memory. */
struct mapping *map_new_record(struct map *map, char *host, size_t bytes);

/* Keeps the record of a mapping that is in no table for reuse, and frees its device copy, if
 * any. */
void map_recycle_record(struct map *map, struct mapping *mapping);
void map_recycle_records(struct map *map, struct mapping_list *mappings);

/* Removes a mapping, and frees its device copy. Until `download` has ended, which may be a zero
 * signal, the range counts as a pending unmap. */
void map_remove(struct map *map, struct mapping *mapping, ferry_signal download);

/* Finds the mapping that holds an address, or returns FERRY_NOT_PRESENT. */
ferry_status map_find(struct map *map, const void *host, struct mapping **mapping);

/* Gives each span of the plan its mapping, and lists in `created` those that it had to make. They
 * have a `map_count` of 0, and are in no table yet. Unlike the functions above, this takes the map
 * lock itself, and returns with it held, even after an error. */
ferry_status plan_find_or_create(struct plan *plan, struct mapping_list *created);

#endif
