/* Tests the table of timelines with a stubbed engine. Filling the table with real queues would take
 * gigabytes. */
#include "async/core/timeline.h"
#include "async/runtime/engine.h"

#include <criterion/criterion.h>
#include <string.h>

TestSuite(timeline, .timeout = 120);

void engine_lock(void)
{
}
void engine_unlock(void)
{
}

void engine_add_blocked(int change)
{
    (void)change;
}

Test(timeline, the_table_holds_about_a_million_timelines)
{
    struct timeline_list spares = {0};
    struct timeline *timeline, *last = NULL;
    size_t count = 0;
    for (; count < 2000000 && timeline_take(&spares, &timeline) == FERRY_OK; count++)
        last = timeline;
    cr_assert(last && count >= 1000000 && count < 2000000);
    cr_assert(strstr(ferry_error(), "a million queues"));

    SLIST_INSERT_HEAD(&spares, last, link);
    cr_assert_eq(timeline_take(&spares, &timeline), FERRY_OK);
}

static ferry_status result_of(ferry_signal signal, struct waiter *waiter)
{
    cr_assert(signal_check(signal) == FERRY_OK && signal_ended(signal));
    signal_notify(signal, waiter);
    ferry_status status = failure_report(waiter->failure);
    failure_release(waiter->failure);
    return status;
}

static void ignore(struct waiter *waiter)
{
    (void)waiter;
}

Test(timeline, ticks_go_on_past_32_bits)
{
    struct timeline *timeline;
    cr_assert_eq(timeline_take(&(struct timeline_list){0}, &timeline), FERRY_OK);
    uint64_t wrap = (uint64_t)1 << 32;
    timeline->ended = wrap - 1;
    timeline->issued = wrap + 2;
    cr_assert(!signal_ended((ferry_signal){timeline->id, wrap}));

    struct failure *failure = failure_new(FERRY_IO, "broken");
    timeline_advance(timeline, NULL, false);
    timeline_advance(timeline, failure, false);
    failure_release(failure);
    struct waiter waiter = {.fire = ignore};
    cr_assert_eq(result_of((ferry_signal){timeline->id, 1}, &waiter), FERRY_OK);
    cr_assert_eq(result_of((ferry_signal){timeline->id, wrap}, &waiter), FERRY_OK);
    cr_assert_eq(result_of((ferry_signal){timeline->id, wrap + 1}, &waiter), FERRY_IO);
    cr_assert(!signal_ended((ferry_signal){timeline->id, wrap + 2}));
}
