/* Regions, the large blocks of device memory that a pool divides into buffers, and the memory
 * providers that supply them. */
#ifndef POOL_BACKING_REGION_H
#define POOL_BACKING_REGION_H

#include "pool/base/base.h"

struct region {
    size_t bytes;

    /* Set by the provider. `base` starts an address range of this process that belongs to this
     * region alone. For a remote region it may have no memory behind it, and the pool uses it only
     * to compute addresses. Both addresses are aligned to the provider's `max_align`. */
    char *base;
    uint64_t device_address;
    void *handle; /* private to the provider */

    /* Set if the host cannot touch the bytes directly. Use this provider's `copy_sync` instead. */
    struct memory_provider *remote;

    /* Private to the pool. */
    size_t warmed; /* warming has been started or done up to this offset */
    size_t kept;   /* bytes not yet returned to the provider */
    size_t used;   /* no buffer has ever used a byte at or after this offset */
    TAILQ_ENTRY(region) link;
};

/* An address in a region or, if `region` is NULL, in the caller's memory. */
struct mem_ref {
    struct region *region;
    char *at;
};

static inline struct mem_ref mem_ref_after(struct mem_ref ref, size_t bytes)
{
    return (struct mem_ref){ref.region, ref.at + bytes};
}

static inline uint64_t mem_ref_device_address(struct mem_ref ref)
{
    return ref.region ? ref.region->device_address + (uint64_t)(ref.at - ref.region->base) : 0;
}

/* Supplies a pool's regions. The functions are called without the pool lock, so they may be slow,
 * and several threads may call them at once. */
struct memory_provider {
    const char *name;
    void *owner;       /* the ferry_device */
    bool is_host;      /* pinned host memory, which commands treat as the caller's */
    uint64_t features; /* with FERRY_HOST_VISIBLE, the host can access a region at `base` */
    size_t capacity, max_buffer, max_align;
    size_t page; /* the unit of regions and extents: a multiple of the host's page size */

    /* Allocates `region->bytes`, and sets the provider's fields of the region. */
    ferry_status (*alloc)(struct memory_provider *provider, struct region *region);

    /* Pays the cost of first touch for a range in advance. It changes none of the bytes. */
    ferry_status (*warm)(struct memory_provider *provider, struct region *region, size_t offset,
                         size_t bytes);

    /* Frees a range of pages. The range is the whole region, unless `shrinks` is set. */
    void (*free)(struct memory_provider *provider, struct region *region, size_t offset,
                 size_t bytes);
    bool shrinks;

    /* Reads or writes remote memory, and blocks until done. NULL if the provider has no remote
     * memory. */
    ferry_status (*copy_sync)(struct memory_provider *provider, uint64_t address, void *host,
                              size_t bytes, bool write);
};

/* Reads or writes `bytes` at `ref`, which is in a remote region, and blocks until done. */
static inline ferry_status mem_ref_copy_sync(struct mem_ref ref, void *host, size_t bytes,
                                             bool write)
{
    struct memory_provider *provider = ref.region->remote;
    return provider->copy_sync(provider, mem_ref_device_address(ref), host, bytes, write);
}

#endif
