/* One pass through the whole interface, with every result checked, for the trials that starve it.
 * It uses no Criterion, so that it can run in a child. A wrong result ends the process. */
#ifndef FERRY_TESTS_TOUR_H
#define FERRY_TESTS_TOUR_H

#include <ferry/uv.h>
#include <stdbool.h>

struct tour_options {
    const char *device;
    struct uv_loop_s *loop; /* for ferry_uv_notify(), unless NULL */

    /* Called when a call or its work has failed, with ferry_error() set. Returns whether to make
     * that call again. */
    bool (*failed)(ferry_status status, const char *call);
};

/* Makes what the tour needs of the system, so that a shortage later meets only the library. */
void tour_prepare(void);

/* Stops at a failure that is not tried again or that loses the device, and returns its status. The
 * device is closed either way. */
ferry_status tour_run(const struct tour_options *options);

/* Prints the complaint where descriptor 2 was at tour_prepare(), and exits with 1. */
_Noreturn void tour_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
