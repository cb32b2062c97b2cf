/* The Nth allocation, mapping, thread or descriptor that the library asks for is refused. The
 * program api_walk/with_refusal.c demands a clear error, success at the next try, and no leak. */
#include "api_walk/run_child.h"
#include "stress.h"

STRESS_SUITE(shortages);

static void sweep(const char *name, const char *how)
{
#ifdef __SANITIZE_THREAD__
    cr_skip_test("it needs LeakSanitizer, which does not go with ThreadSanitizer");
#endif
    run_child_sweep("refusal", name, how, 79);
}

static void sweep_devices(const char *how)
{
    sweep("process", how);
    sweep("host", how);
}

Test(shortages, one_request_is_refused)
{
    sweep_devices("once");
}

Test(shortages, all_requests_from_one_on_are_refused)
{
    sweep_devices("lasting");
}

Test(shortages, one_request_is_refused_with_a_report_and_a_trace)
{
    run_child_enable_profiling();
    sweep("process", "once");
}
