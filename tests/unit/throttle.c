/* Tests how a pipeline limits the length of its chunks, with simulated sinks of various speeds. */
#include "async/pipeline/throttle.h"

#include "../support/check.h"

#include <criterion/criterion.h>

TestSuite(throttle, .timeout = 120);

enum { SLOTS = 4, ITEM = 4, CHUNK = MIB / ITEM, CD_RATE = 44100 };

static struct throttle throttle;

static void begin(double latency)
{
    throttle_start(&throttle, latency, ITEM, SLOTS);
}

/* Simulates 100 writes, each as long as the throttle allows. Returns the number of items in the
 * last one. */
static size_t settle(double seconds_per_write, double items_per_second)
{
    size_t items = 0;
    for (int i = 0; i < 100; i++) {
        items = throttle_limit(&throttle, CHUNK);
        throttle_update(&throttle, items, seconds_per_write + (double)items / items_per_second);
    }
    return items;
}

Test(throttle, it_is_off_until_started)
{
    EQUAL(settle(0, CD_RATE), CHUNK);
}

Test(throttle, a_fast_sink_gets_whole_chunks_under_any_bound)
{
    begin(1e-9);
    EQUAL(settle(1e-5, 1e9), CHUNK);
}

Test(throttle, a_sink_that_slows_down_has_about_the_bound_queued_and_may_speed_up_again)
{
    begin(0.5);
    EQUAL(settle(0, 1e9), CHUNK);
    size_t queued = SLOTS * settle(0, CD_RATE);
    HOLDS(queued >= CD_RATE / 5 && queued <= CD_RATE * 2 / 3);
    EQUAL(settle(0, 1e9), CHUNK);
}

Test(throttle, a_sink_with_a_fixed_cost_for_each_write_gets_whole_chunks)
{
    begin(0.02);
    EQUAL(settle(0.1, 1e9), CHUNK);
}

Test(throttle, a_slow_source_proves_nothing_about_the_sink)
{
    begin(0.02);
    for (int i = 0; i < 10000; i++)
        throttle_update(&throttle, CD_RATE / 50, 1e-5);
    AT_MOST(throttle_limit(&throttle, CHUNK), CD_RATE / 10);
}

Test(throttle, a_chunk_has_one_item_at_least)
{
    throttle_start(&throttle, 0.02, 8 * MIB, SLOTS);
    throttle_update(&throttle, 1, 0);
    EQUAL(settle(1, 1), 1);
}
