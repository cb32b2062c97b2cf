/* Sets the length of the next chunks from the time that the sink takes. See throttle.h. */
#include "async/pipeline/throttle.h"

#include <math.h>

/* One page of a pipe. Shorter chunks would cost more, and the pipe would hold as much anyway. */
#define MIN_BYTES (4 * KIB)

/* In seconds. Over a shorter time, a slow sink cannot be told from one that waits for a core. */
#define MIN_LATENCY 20e-3

/* More than any chunk, and far from an overflow. */
#define MAX_ITEMS 0x1p48

void throttle_start(struct throttle *throttle, double max_latency, size_t item_bytes,
                    size_t slot_count)
{
    double latency = fmax(max_latency, MIN_LATENCY);
    throttle->min_items = max_size(MIN_BYTES / item_bytes, 1);
    throttle->slot_count = slot_count;
    throttle->budget = latency / (double)slot_count;
    throttle->fastest = INFINITY;
    throttle->items =
        (size_t)fmin((double)throttle->min_items * (latency / MIN_LATENCY), MAX_ITEMS);
}

void throttle_update(struct throttle *throttle, size_t items, double seconds)
{
    size_t limit = atomic_load_explicit(&throttle->items, memory_order_relaxed);
    if (limit == 0)
        return;
    throttle->fastest = fmin(throttle->fastest, seconds);

    /* A sink with an empty buffer takes its first bytes at once, and seems faster than it is. So
     * the total of all slots grows only by what was written, and only if the chunk was long enough
     * to test the limit. */
    if (seconds > throttle->budget + 2 * throttle->fastest)
        limit = max_size(min_size(limit, items) / 2, throttle->min_items);
    else if (items >= limit / 2)
        limit += (items + throttle->slot_count - 1) / throttle->slot_count;
    atomic_store_explicit(&throttle->items, limit, memory_order_relaxed);
}
