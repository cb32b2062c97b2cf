/* A set of host ranges that do not overlap, each with its copy on a device. The caller locks. */
#ifndef ASYNC_CORE_RANGE_TABLE_H
#define ASYNC_CORE_RANGE_TABLE_H

#include "pool/base/tree.h"
#include "pool/buffer.h"

/* What a move needs comes first, and fits one cache line. */
struct mapping {
    char *host;
    size_t bytes;
    size_t uses;               /* maps less unmaps; 0 unless it can be found */
    struct mem_ref copy;       /* of the first byte */
    struct mapping *next_hint; /* a guess: see range_table_find_after() */
    uint64_t *pointers;        /* a bit for each word that holds a device address; or NULL */
    bool pointed_at;           /* kernels may reach it through another mapping */
    bool upload_pending;       /* `moved` is not known to have filled the copy */
    bool supersedes;           /* gone, in the place of one that another queue is emptying */
    bool is_stale;             /* as its buffer was when last seen; it saves a look at that */

    struct buffer *buffer;
    ferry_signal moved; /* the work that filled the copy or, once it is gone, that emptied it */
    RB_ENTRY(mapping) by_address;
    STAILQ_ENTRY(mapping) link;
};

STAILQ_HEAD(mapping_list, mapping);

/* Zero is an empty table. */
RB_HEAD(range_table, mapping);

void range_table_insert(struct range_table *table, struct mapping *mapping);
void range_table_remove(struct range_table *table, struct mapping *mapping);

/* The lowest mapping that shares a byte with the range, or NULL. `bytes` is not 0. */
struct mapping *range_table_find(struct range_table *table, const char *host, size_t bytes);

static inline bool mapping_holds(const struct mapping *mapping, const char *host, size_t bytes)
{
    return range_fits((uintptr_t)host - (uintptr_t)mapping->host, bytes, mapping->bytes);
}

/* range_table_find() for ranges that come in the same order time after time, as rows do: it first
 * tries what followed `previous` before. So a record that was in the table must outlive the table.
 */
static inline struct mapping *range_table_find_after(struct range_table *table,
                                                     struct mapping *previous, const char *host,
                                                     size_t bytes)
{
    struct mapping *guess = previous->next_hint;
    if (guess && guess->uses > 0 && mapping_holds(guess, host, bytes))
        return guess;
    return previous->next_hint = range_table_find(table, host, bytes);
}

static inline struct mem_ref mapping_mem_ref(const struct mapping *mapping, const char *host)
{
    return (struct mem_ref){mapping->copy.region, mapping->copy.at + (host - mapping->host)};
}

/* ---- The words that no move may touch. Each is aligned on the host. ---- */

static inline size_t mapping_word(const struct mapping *mapping, const char *address)
{
    return (uintptr_t)address / sizeof(void *) - (uintptr_t)mapping->host / sizeof(void *);
}

ferry_status mapping_expect_pointers(struct mapping *mapping);

/* Returns what it was before. */
static inline bool mapping_set_pointer(struct mapping *mapping, const char *word, bool is_pointer)
{
    size_t index = mapping_word(mapping, word);
    uint64_t *bits = &mapping->pointers[index / 64], bit = (uint64_t)1 << index % 64;
    bool was = *bits & bit;
    if (was != is_pointer)
        *bits ^= bit;
    return was;
}

/* The first address in [from, end) that lies in a pointer, or outside one; or else `end`. */
char *mapping_seek(const struct mapping *mapping, char *from, char *end, bool in_pointer);

#endif
