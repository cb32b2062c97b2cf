/* Regions: the large blocks of device memory that a pool divides, and where they come from. */
#ifndef POOL_BACKING_REGION_H
#define POOL_BACKING_REGION_H

#include "pool/base/base.h"

struct region {
    size_t bytes;

    /* Set by the source. `base` is an address range of this process that stands for the region
     * alone; the pool only counts with it. Both addresses are aligned to `max_align`. */
    char *base;
    uint64_t device_address;
    void *handle; /* the source's own */

    /* Set if the host cannot touch the bytes, which then go through this source's `copy_sync`. */
    struct memory_provider *remote;

    /* The pool's. */
    size_t warmed; /* up to this offset */
    size_t kept;   /* bytes not given back */
    size_t used;   /* no buffer has had a byte from this offset on */
    TAILQ_ENTRY(region) link;
};

/* A byte of a region, or with no region a byte of the caller's memory. */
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

/* Called with no lock held, so each may be slow, and from several threads at once. */
struct memory_provider {
    const char *name;
    void *owner;
    bool is_host;      /* it is the host's own memory, so work takes it as that */
    uint64_t features; /* with FERRY_HOST_VISIBLE, a region's bytes can be touched at `base` */
    size_t capacity, max_buffer, max_align;
    size_t page; /* the unit of regions and of their division: a multiple of the host's page */

    ferry_status (*alloc)(struct memory_provider *provider, struct region *region);

    /* Takes the cost of first touch out of a range, and changes none of its bytes. */
    ferry_status (*warm)(struct memory_provider *provider, struct region *region, size_t offset,
                         size_t bytes);

    /* Takes back a range of pages, which is the whole region unless the source `shrinks`. */
    void (*free)(struct memory_provider *provider, struct region *region, size_t offset,
                 size_t bytes);
    bool shrinks;

    /* Reads or writes remote memory, and waits. NULL if the device has none. */
    ferry_status (*copy_sync)(struct memory_provider *provider, uint64_t address, void *host,
                              size_t bytes, bool write);
};

/* Reads or writes at a place in a remote region, and waits. */
static inline ferry_status mem_ref_copy_sync(struct mem_ref ref, void *host, size_t bytes,
                                             bool write)
{
    struct memory_provider *provider = ref.region->remote;
    return provider->copy_sync(provider, mem_ref_device_address(ref), host, bytes, write);
}

#endif
