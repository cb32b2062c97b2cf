/* A failure: the status and message of work that failed. It is reference-counted, and shared by all
 * the commands that it stops. NULL stands for success. All functions need the engine lock. */
#ifndef ASYNC_CORE_FAILURE_H
#define ASYNC_CORE_FAILURE_H

#include "pool/base/base.h"

struct failure {
    ferry_status status;
    const char *message;
    uint64_t serial; /* a later failure has a larger one */
    size_t references;
    bool reported; /* a call has returned it to the user */
};

/* Returns a failure with one reference. It is never NULL: if the host is out of memory, the
 * failure's message says that instead. */
struct failure *failure_new(ferry_status status, const char *message);

/* Both accept NULL. failure_retain() returns its argument. */
struct failure *failure_retain(struct failure *failure);
void failure_release(struct failure *failure);

/* Makes the failure the calling thread's error, marks it as reported, and returns its status.
 * Returns FERRY_OK for NULL. */
ferry_status failure_report(struct failure *failure);

/* Returns the earlier of the two failures, ignoring any that is NULL, reported or a cancellation.
 * Returns NULL if neither is left. It adds no reference. */
struct failure *failure_first_unreported(struct failure *a, struct failure *b);

#endif
