/* Statuses have names, and each thread has its own last error. */
#include "support/fixture.h"

#include <pthread.h>
#include <string.h>

SUITE(errors);

Test(errors, every_status_is_named_as_it_is_spelled)
{
#define NAMED(status) HOLDS(strcmp(ferry_status_name(status), #status) == 0)
    NAMED(FERRY_OK);
    NAMED(FERRY_PENDING);
    NAMED(FERRY_INVALID);
    NAMED(FERRY_STALE);
    NAMED(FERRY_OUT_OF_RANGE);
    NAMED(FERRY_NO_MEMORY);
    NAMED(FERRY_NOT_PRESENT);
    NAMED(FERRY_OVERLAP);
    NAMED(FERRY_BUSY);
    NAMED(FERRY_CANCELLED);
    NAMED(FERRY_DEVICE_LOST);
    NAMED(FERRY_UNAVAILABLE);
    NAMED(FERRY_UNSUPPORTED);
    NAMED(FERRY_BUILD_FAILED);
    NAMED(FERRY_IO);
}

Test(errors, naming_an_unknown_status_leaves_the_message)
{
    ferry_device *none;
    GIVES(FERRY_UNAVAILABLE, ferry_open("abacus", NULL, &none));
    HOLDS(ferry_status_name(FERRY_STATUS_MAX) != NULL);
    HOLDS(ferry_status_name((ferry_status)1000) != NULL);
    ERROR_SAYS("abacus");
}

static void *fail_elsewhere(void *right)
{
    ferry_device *none;
    *(bool *)right = ferry_error() && !strstr(ferry_error(), "abacus") &&
                     ferry_open("slide-rule", NULL, &none) == FERRY_UNAVAILABLE &&
                     strstr(ferry_error(), "slide-rule");
    return NULL;
}

Test(errors, each_thread_has_its_own_message)
{
    ferry_device *none;
    GIVES(FERRY_UNAVAILABLE, ferry_open("abacus", NULL, &none));

    pthread_t thread;
    bool right = false;
    EQUAL(pthread_create(&thread, NULL, fail_elsewhere, &right), 0);
    EQUAL(pthread_join(thread, NULL), 0);
    HOLDS(right);
    ERROR_SAYS("abacus");
}
