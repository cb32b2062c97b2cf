/* Tests how many slots a pipeline chooses to use, with a simulated clock. */
#include "async/pipeline/width.h"

#include "../support/check.h"

#include <criterion/criterion.h>

TestSuite(width, .timeout = 120);

enum { DEPTH = 6, CORES = 3 };

static struct width width;
static uint64_t now = SECOND, device_time;

static void begin(void)
{
    device_time = 0;
    width_begin(&width, DEPTH, CORES, MIB, now);
}

/* Simulates `count` chunks, each of which takes a kernel's time plus a pause. Returns the number of
 * slots in use afterwards. */
static size_t after(size_t count, uint64_t kernel_us, uint64_t pause_us)
{
    while (count-- > 0)
        width_adapt(&width, device_time += kernel_us * MICROSECOND,
                    now += (kernel_us + pause_us) * MICROSECOND);
    return width.slots;
}

Test(width, a_light_kernel_has_a_slot_for_each_core_and_a_slow_one_has_all)
{
    begin();
    EQUAL(after(100, 10, 90), CORES);
    EQUAL(after(1, 5000, 90), CORES);
    EQUAL(after(100, 10, 90), CORES);
    EQUAL(after(2, 5000, 90), DEPTH);
    EQUAL(after(100, 10, 90), CORES);
}

Test(width, each_stall_removes_a_slot_and_a_period_without_stalls_restores_it)
{
    begin();
    EQUAL(after(1, 10, 4000), CORES - 1);
    EQUAL(after(9, 10, 4000), 1);
    EQUAL(after(10, 10, 90), 1);
    EQUAL(after(1000, 10, 90), CORES);
}

Test(width, stalls_are_remembered_into_a_run_that_follows_soon)
{
    begin();
    EQUAL(after(9, 10, 4000), 1);
    begin();
    EQUAL(width.slots, 1);
    now += SECOND;
    begin();
    EQUAL(width.slots, CORES);
}
