/* Finding the mapping that holds an address, and finding the pointers inside a mapping. */
#include "async/core/range_table.h"

#include "pool/base/error.h"

#include <stdlib.h>

#define WORD sizeof(void *)
#define BITS 64

static int compare_addresses(const struct mapping *a, const struct mapping *b)
{
    return COMPARE((uintptr_t)a->host, (uintptr_t)b->host);
}

TREE_FUNCTIONS(range_table, mapping, by_address, compare_addresses)

void range_table_insert(struct range_table *table, struct mapping *mapping)
{
    RB_INSERT(range_table, table, mapping);
}

void range_table_remove(struct range_table *table, struct mapping *mapping)
{
    RB_REMOVE(range_table, table, mapping);
}

struct mapping *range_table_find(struct range_table *table, const char *host, size_t bytes)
{
    uintptr_t start = (uintptr_t)host;
    struct mapping *above = NULL;
    for (struct mapping *at = RB_ROOT(table); at;) {
        if (start < (uintptr_t)at->host) {
            above = at;
            at = RB_LEFT(at, by_address);
        } else if (start - (uintptr_t)at->host >= at->bytes) {
            at = RB_RIGHT(at, by_address);
        } else {
            return at;
        }
    }
    return above && (uintptr_t)above->host - start < bytes ? above : NULL;
}

ferry_status mapping_alloc_pointer_bits(struct mapping *mapping)
{
    if (!mapping->pointer_bits)
        mapping->pointer_bits = calloc(
            mapping_word(mapping, mapping->host + mapping->bytes) / BITS + 1, sizeof(uint64_t));
    return mapping->pointer_bits ? FERRY_OK : fail_heap();
}

char *mapping_seek(const struct mapping *mapping, char *from, char *end, bool in_pointer)
{
    size_t first = mapping_word(mapping, from), last = mapping_word(mapping, end);
    for (size_t index = first; index <= last; index += BITS - index % BITS) {
        uint64_t bits = mapping->pointer_bits[index / BITS];
        bits = (in_pointer ? bits : ~bits) >> index % BITS;
        if (bits == 0)
            continue;
        size_t words = index + (size_t)__builtin_ctzll(bits) - first;
        size_t skipped = words == 0 ? 0 : words * WORD - (uintptr_t)from % WORD;
        return from + min_size(skipped, (size_t)(end - from));
    }
    return end;
}
