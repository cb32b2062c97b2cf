/* Keeps a bound on latency when the sink is slower than the source, as a player is slower than a
 * decoder. Every slot is then full and waits for the sink, so the delay is the time that the sink
 * takes for all of them. The throttle cuts chunks short until that is about the bound.
 *
 * Chunks start short, grow while the sink takes them quickly, and halve when it does not. */
#ifndef ASYNC_PIPELINE_THROTTLE_H
#define ASYNC_PIPELINE_THROTTLE_H

#include "pool/base/base.h"

/* Only the drain steps change it. One of zeros is off. */
struct throttle {
    _Atomic size_t items; /* the most that a chunk may take now; 0: no limit */
    size_t min_items, slot_count;
    double budget;  /* seconds that the sink may take for one chunk */
    double fastest; /* the least that it has taken: its cost for a write of any size */
};

/* `item_bytes` is the larger of the sizes of an input item and an output item. */
void throttle_start(struct throttle *throttle, double max_latency, size_t item_bytes,
                    size_t slot_count);

/* The sink has taken `seconds` for a chunk of that many items. */
void throttle_update(struct throttle *throttle, size_t items, double seconds);

/* How much of a chunk of `most` items may be filled now. */
static inline size_t throttle_limit(const struct throttle *throttle, size_t most)
{
    size_t items = atomic_load_explicit(&throttle->items, memory_order_relaxed);
    return items > 0 ? min_size(items, most) : most;
}

#endif
