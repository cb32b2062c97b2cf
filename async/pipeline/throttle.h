/* Keeps a bound on latency when the sink is slower than the source, as a player is slower than a
 * decoder. Every slot is then full and waits for the sink, so the delay is the time that the sink
 * takes for all slots. The throttle shortens the chunks until that time is about `max_latency`.
 *
 * Chunks start short, grow while the sink takes them quickly, and halve when it does not.
 */
#ifndef ASYNC_PIPELINE_THROTTLE_H
#define ASYNC_PIPELINE_THROTTLE_H

#include "pool/base/base.h"

/* During a run, only the drain tasks change a throttle. A zeroed throttle is off. */
struct throttle {
    _Atomic size_t items; /* the most that a chunk may take now; 0: no limit */
    size_t min_items, slot_count;
    double budget;  /* seconds that the sink may take for one chunk */
    double fastest; /* the sink's shortest time so far: its fixed cost for any write */
};

/* `item_bytes` is the larger of the sizes of an input item and an output item. */
void throttle_start(struct throttle *throttle, double max_latency, size_t item_bytes,
                    size_t slot_count);

/* Adjusts the limit, after the sink has taken `seconds` for a chunk of `items`. */
void throttle_update(struct throttle *throttle, size_t items, double seconds);

/* Returns how many items a chunk may take now, up to `most`. */
static inline size_t throttle_limit(const struct throttle *throttle, size_t most)
{
    size_t items = atomic_load_explicit(&throttle->items, memory_order_relaxed);
    return items > 0 ? min_size(items, most) : most;
}

#endif
