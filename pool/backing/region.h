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

    /* Set if the host cannot touch the bytes, which then go through this source's `reach`. */
    struct region_source *remote;

    /* The pool's. */
    size_t warmed; /* up to this offset */
    size_t kept;   /* bytes not given back */
    size_t used;   /* no buffer has had a byte from this offset on */
    TAILQ_ENTRY(region) link;
};

/* A byte of a region, or with no region a byte of the caller's memory. */
struct place {
    struct region *region;
    char *at;
};

static inline struct place place_after(struct place place, size_t bytes)
{
    return (struct place){place.region, place.at + bytes};
}

static inline uint64_t place_device_address(struct place place)
{
    return place.region ? place.region->device_address + (uint64_t)(place.at - place.region->base)
                        : 0;
}

/* Called with no lock held, so each may be slow, and from several threads at once. */
struct region_source {
    const char *name;
    void *owner;
    bool is_host;      /* it is the host's own memory, so work takes it as that */
    uint64_t features; /* with FERRY_HOST_VISIBLE, a region's bytes can be touched at `base` */
    size_t capacity, max_buffer, max_align;
    size_t page; /* the unit of regions and of their division: a multiple of the host's page */

    ferry_status (*obtain)(struct region_source *source, struct region *region);

    /* Takes the cost of first touch out of a range, and changes none of its bytes. */
    ferry_status (*warm)(struct region_source *source, struct region *region, size_t offset,
                         size_t bytes);

    /* Takes back a range of pages, which is the whole region unless the source `shrinks`. */
    void (*give_back)(struct region_source *source, struct region *region, size_t offset,
                      size_t bytes);
    bool shrinks;

    /* Reads or writes remote memory, and waits. NULL if the device has none. */
    ferry_status (*reach)(struct region_source *source, uint64_t address, void *host, size_t bytes,
                          bool write);
};

/* Reads or writes at a place in a remote region, and waits. */
static inline ferry_status place_reach(struct place place, void *host, size_t bytes, bool write)
{
    struct region_source *source = place.region->remote;
    return source->reach(source, place_device_address(place), host, bytes, write);
}

#endif
