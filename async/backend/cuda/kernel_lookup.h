/* The kernels of a module, and what their parameters take. Nothing here calls the driver. */
#ifndef ASYNC_BACKEND_CUDA_KERNEL_LOOKUP_H
#define ASYNC_BACKEND_CUDA_KERNEL_LOOKUP_H

#include "async/backend/cuda/driver_api.h"
#include "async/compile/signature.h"
#include "async/os/file.h"

/* A set of enum type: those that a parameter may have, as far as is known. */
typedef uint16_t type_set;

#define TYPE_BIT(type) ((type_set)(1U << (type)))
#define INTEGERS_32 (TYPE_BIT(TYPE_I32) | TYPE_BIT(TYPE_U32))
#define INTEGERS_64 (TYPE_BIT(TYPE_I64) | TYPE_BIT(TYPE_U64))

struct cuda_entry {
    char *symbol;
    char *name;   /* "space::kernel" for a mangled symbol, and else the symbol */
    size_t count; /* may pass MAX_PARAMETERS */
    type_set takes[MAX_PARAMETERS];

    /* Once it has been asked for. */
    cu_function function;
    unsigned most_threads, most_shared_bytes;

    STAILQ_ENTRY(cuda_entry) link;
};

STAILQ_HEAD(cuda_entries, cuda_entry);

/* Appends an entry with no parameters. NULL if the heap is full. */
struct cuda_entry *cuda_entry_add(struct cuda_entries *entries, const char *symbol, size_t length);
void cuda_entry_add_parameter(struct cuda_entry *entry, type_set takes);
void cuda_entries_release(struct cuda_entries *entries);

/* What fits a parameter of which only the size is known. */
type_set types_of_width(size_t bytes);

/* The entry with that symbol, or else with that name with or without its namespaces; the only one
 * if `wanted` is NULL. */
ferry_status cuda_entry_find(const struct cuda_entries *entries, const char *origin,
                             const char *wanted, struct cuda_entry **entry);

/* Narrows `takes` by the symbol, and gives what a launch can check before it returns. */
void cuda_entry_signature(struct cuda_entry *entry, struct signature *signature);

/* ptx.c: the entries of PTX that the driver has accepted, with their parameters. */
ferry_status ptx_read_entries(const char *text, struct cuda_entries *entries);

/* cubin.c: those of a CUDA binary, without parameters. FERRY_BUILD_FAILED unless it is whole. */
ferry_status cubin_read_entries(struct blob file, const char *origin, struct cuda_entries *entries);

/* Whether it has variables in global memory. Neither form tells which of them are constant. */
bool ptx_has_statics(const char *text);
bool cubin_has_statics(struct blob file);

#endif
