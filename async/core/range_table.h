/* A table of host ranges that do not overlap. It holds a device's mappings, and also its pinned
 * ranges, which use only `host` and `bytes`. The caller provides the locking. */
#ifndef ASYNC_CORE_RANGE_TABLE_H
#define ASYNC_CORE_RANGE_TABLE_H

#include "pool/base/tree.h"
#include "pool/buffer.h"

/* A host range that has a copy on a device. The fields that a copy command needs come first, and
 * fit one cache line. */
struct mapping {
    char *host;
    size_t bytes;
    size_t map_count;          /* maps minus unmaps; nonzero only while it is in the table */
    struct mem_ref on_device;  /* where the first byte's device copy is */
    struct mapping *next_hint; /* the likely next lookup: see range_table_find_after() */
    uint64_t *pointer_bits;    /* a bit for each word that holds a device address; or NULL */
    bool pointed_at;           /* kernels may reach it through a pointer in another mapping */
    bool upload_pending;       /* `transfer` is not known to have filled the device copy */
    bool supersedes;           /* a pending unmap that replaced one of another queue */
    bool is_stale;             /* buffer_is_stale() at the last look; saves reading the buffer */

    struct buffer *buffer;
    ferry_signal transfer; /* the upload that fills it; after the unmap, the download */
    RB_ENTRY(mapping) by_address;
    STAILQ_ENTRY(mapping) link;
};

STAILQ_HEAD(mapping_list, mapping);

/* Zero is an empty table. */
RB_HEAD(range_table, mapping);

void range_table_insert(struct range_table *table, struct mapping *mapping);
void range_table_remove(struct range_table *table, struct mapping *mapping);

/* Returns the lowest mapping that overlaps the range, or NULL. `bytes` must not be 0. */
struct mapping *range_table_find(struct range_table *table, const char *host, size_t bytes);

static inline bool mapping_holds(const struct mapping *mapping, const char *host, size_t bytes)
{
    return range_fits((uintptr_t)host - (uintptr_t)mapping->host, bytes, mapping->bytes);
}

/* A faster range_table_find() for ranges that are looked up in the same order time after time, as
 * rows are. It first tries the mapping that followed `previous` last time. That mapping may have
 * been removed since, so a record that was ever in the table must not be freed before the table. */
static inline struct mapping *range_table_find_after(struct range_table *table,
                                                     struct mapping *previous, const char *host,
                                                     size_t bytes)
{
    struct mapping *guess = previous->next_hint;
    if (guess && guess->map_count > 0 && mapping_holds(guess, host, bytes))
        return guess;
    return previous->next_hint = range_table_find(table, host, bytes);
}

/* Returns where the byte at `host` is in the mapping's device copy. */
static inline struct mem_ref mapping_mem_ref(const struct mapping *mapping, const char *host)
{
    return (struct mem_ref){mapping->on_device.region,
                            mapping->on_device.at + (host - mapping->host)};
}

/* ---- Pointers: words that hold a device address, which copies of the data must skip ---- */

/* Returns the index of the word that holds `address`. Words are aligned in host memory. */
static inline size_t mapping_word(const struct mapping *mapping, const char *address)
{
    return (uintptr_t)address / sizeof(void *) - (uintptr_t)mapping->host / sizeof(void *);
}

/* Allocates the mapping's `pointer_bits`, unless it has them. */
ferry_status mapping_alloc_pointer_bits(struct mapping *mapping);

/* Marks or unmarks a word as a pointer, and returns whether it was marked before. */
static inline bool mapping_set_pointer(struct mapping *mapping, const char *word, bool is_pointer)
{
    size_t index = mapping_word(mapping, word);
    uint64_t *bits = &mapping->pointer_bits[index / 64], bit = (uint64_t)1 << index % 64;
    bool was = *bits & bit;
    if (was != is_pointer)
        *bits ^= bit;
    return was;
}

/* Returns the first address in [from, end) that is inside a pointer if `in_pointer`, or outside all
 * pointers if not. Returns `end` if there is none. */
char *mapping_seek(const struct mapping *mapping, char *from, char *end, bool in_pointer);

#endif
