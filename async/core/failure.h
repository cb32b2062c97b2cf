/* Why work failed. One cause is shared by all the work that it stops; NULL is success. */
#ifndef ASYNC_CORE_FAILURE_H
#define ASYNC_CORE_FAILURE_H

#include "pool/base/base.h"

struct cause {
    ferry_status status;
    const char *message;
    uint64_t serial; /* a later cause has a larger one */
    size_t references;
    bool reported; /* a call has told the user of it */
};

/* Never NULL: if the host is out of memory, the cause says that instead. */
struct cause *cause_new(ferry_status status, const char *message);

/* These take NULL too. */
struct cause *cause_share(struct cause *cause);
void cause_drop(struct cause *cause);

/* Makes it the calling thread's error, and returns its status. */
ferry_status cause_report(struct cause *cause);

/* The earlier of the two, among those that are neither reported nor a cancellation. */
struct cause *cause_first_unreported(struct cause *a, struct cause *b);

#endif
