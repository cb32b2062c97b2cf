/* Finds a module's kernel by the name that the user gives, and works out its signature. */
#include "async/backend/cuda/kernel_lookup.h"

#include "async/backend/cuda/demangle.h"
#include "pool/base/error.h"

#include <stdlib.h>
#include <string.h>

static void entry_free(struct cuda_entry *entry)
{
    free(entry->symbol);
    free(entry->name);
    free(entry);
}

struct cuda_entry *cuda_entry_add(struct cuda_entries *entries, const char *symbol, size_t length)
{
    struct cuda_entry *entry = calloc(1, sizeof *entry);
    if (!entry)
        return NULL;
    if (!(entry->symbol = strndup(symbol, length)) ||
        !(entry->name = demangle_name(entry->symbol))) {
        entry_free(entry);
        return NULL;
    }
    STAILQ_INSERT_TAIL(entries, entry, link);
    return entry;
}

void cuda_entry_add_parameter(struct cuda_entry *entry, type_set takes)
{
    if (entry->count < MAX_PARAMETERS)
        entry->takes[entry->count] = takes;
    entry->count++;
}

void cuda_entries_release(struct cuda_entries *entries)
{
    for (struct cuda_entry *entry = STAILQ_FIRST(entries), *next; entry; entry = next) {
        next = STAILQ_NEXT(entry, link);
        entry_free(entry);
    }
}

type_set types_of_width(size_t bytes)
{
    switch (bytes) {
    case 1:
    case 2: /* the parameter gets the argument's low bytes */
        return INTEGERS_32;
    case 4:
        return INTEGERS_32 | TYPE_BIT(TYPE_F32);
    case 8:
        return INTEGERS_64 | TYPE_BIT(TYPE_F64) | TYPE_BIT(TYPE_POINTER);
    default:
        return TYPE_BIT(TYPE_UNPASSABLE);
    }
}

/* Scores how well the entry matches `wanted`: higher is better, and 0 is no match. */
static int match(const struct cuda_entry *entry, const char *wanted)
{
    if (!wanted || strcmp(entry->symbol, wanted) == 0)
        return 3;
    if (strcmp(entry->name, wanted) == 0)
        return 2;
    const char *colon = strrchr(entry->name, ':');
    return colon && strcmp(colon + 1, wanted) == 0;
}

ferry_status cuda_entry_find(const struct cuda_entries *entries, const char *origin,
                             const char *wanted, struct cuda_entry **result)
{
    struct cuda_entry *entry, *best = NULL, *tied = NULL;
    int best_match = 0;
    STAILQ_FOREACH(entry, entries, link) {
        int found = match(entry, wanted);
        if (found > best_match) {
            best_match = found;
            best = entry;
            tied = NULL;
        } else if (found == best_match && !tied) {
            tied = entry;
        }
    }
    if (STAILQ_EMPTY(entries))
        return fail(FERRY_UNAVAILABLE, "%s has no function%s%s marked FERRY_KERNEL or __global__",
                    origin, wanted ? " " : "", wanted ? wanted : "");
    if (!best)
        return fail(FERRY_UNAVAILABLE, "%s has no kernel %s; one of its kernels is %s", origin,
                    wanted, STAILQ_FIRST(entries)->name);
    if (tied) {
        bool alike = strcmp(best->name, tied->name) == 0;
        return fail(FERRY_INVALID, "%s has several kernels%s%s, such as %s and %s; name one",
                    origin, wanted ? " called " : "", wanted ? wanted : "",
                    alike ? best->symbol : best->name, alike ? tied->symbol : tied->name);
    }
    *result = best;
    return FERRY_OK;
}

static enum type only_type(type_set types)
{
    if (types == INTEGERS_32)
        return TYPE_I32;
    if (types == INTEGERS_64)
        return TYPE_U64;
    return types & (types - 1) ? TYPE_UNKNOWN : (enum type)__builtin_ctz(types);
}

void cuda_entry_signature(struct cuda_entry *entry, struct signature *signature)
{
    *signature = (struct signature){.known = true, .count = entry->count};
    type_set declared[MAX_PARAMETERS];
    size_t count = demangle_parameters(entry->symbol, declared);
    for (size_t i = 0; i < entry->count; i++) {
        type_set narrowed = i < count ? entry->takes[i] & declared[i] : 0;
        /* Write only on a change, which happens once: later, launches may be reading the value. */
        if (narrowed && narrowed != entry->takes[i])
            entry->takes[i] = narrowed;
        signature->types[i] = (uint8_t)only_type(entry->takes[i]);
    }
}
