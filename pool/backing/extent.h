/* Divides regions into runs of pages, by best fit. It never touches the pages themselves. */
#ifndef POOL_BACKING_EXTENT_H
#define POOL_BACKING_EXTENT_H

#include "pool/backing/region.h"
#include "pool/base/tree.h"

struct extent {
    struct region *region;
    char *start;
    size_t bytes;
    bool vacant;
    RB_ENTRY(extent) by_address, by_size;
    struct extent *next_spare;
};

/* Zero is an empty set. The caller locks. */
struct extents {
    RB_HEAD(all_extents, extent) all;       /* they tile what is kept of every region */
    RB_HEAD(vacant_extents, extent) vacant; /* no two of one region touch */
    struct extent *spares;                  /* records for reuse: a steady state allocates none */
};

/* False if the host is out of memory. */
bool extents_add_region(struct extents *extents, struct region *region);

/* The vacant extents by falling size, from NULL on. */
struct extent *extents_next_vacant(struct extents *extents, struct extent *larger);

/* Whether another extent of its region starts where it ends. */
bool extent_is_followed(struct extents *extents, struct extent *extent);

/* Forgets the last `bytes` of a vacant extent. */
void extent_cut(struct extents *extents, struct extent *extent, size_t bytes);

/* `bytes` is a whole number of pages. NULL if nothing fits. */
struct extent *extent_take(struct extents *extents, size_t bytes, size_t align);
void extent_give(struct extents *extents, struct extent *extent);

/* The extent that holds `address`, which must be in a region. */
struct extent *extent_at(struct extents *extents, char *address);
size_t extents_largest_vacant(struct extents *extents);

/* After every region has been cut to nothing. */
void extents_release(struct extents *extents);

#endif
