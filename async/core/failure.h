/* Why work failed. One cause is shared by all the work that it stops; NULL is success. */
#ifndef ASYNC_CORE_FAILURE_H
#define ASYNC_CORE_FAILURE_H

#include "pool/base/base.h"

struct failure {
    ferry_status status;
    const char *message;
    uint64_t serial; /* a later cause has a larger one */
    size_t references;
    bool reported; /* a call has told the user of it */
};

/* Never NULL: if the host is out of memory, the cause says that instead. */
struct failure *failure_new(ferry_status status, const char *message);

/* These take NULL too. */
struct failure *failure_retain(struct failure *failure);
void failure_release(struct failure *failure);

/* Makes it the calling thread's error, and returns its status. */
ferry_status failure_report(struct failure *failure);

/* The earlier of the two, among those that are neither reported nor a cancellation. */
struct failure *failure_first_unreported(struct failure *a, struct failure *b);

#endif
