/* One pass through the whole interface, with every result checked, for the stress tests to run
 * under limits and failures. It uses no Criterion, so that it can run in a child. A wrong result
 * ends the process. */
#ifndef FERRY_TESTS_API_WALK_H
#define FERRY_TESTS_API_WALK_H

#include <ferry/uv.h>
#include <stdbool.h>

struct api_walk_options {
    const char *device;
    struct uv_loop_s *loop; /* for ferry_uv_notify(), unless NULL */

    /* Called when a call or its work has failed, with ferry_error() set. Returns whether to make
     * that call again. */
    bool (*failed)(ferry_status status, const char *call);
};

/* Obtains the walk's own resources, so that a later shortage hits only the library. */
void api_walk_prepare(void);

/* Stops at a failure that is not tried again or that loses the device, and returns its status. The
 * device is closed either way. */
ferry_status api_walk_run(const struct api_walk_options *options);

/* Prints the message to what was stderr at the time of api_walk_prepare(), and exits with 1. */
_Noreturn void api_walk_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
