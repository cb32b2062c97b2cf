/* Reference-counted failures. The engine lock protects the counts. */
#include "async/core/failure.h"

#include "pool/base/error.h"

#include <stdlib.h>
#include <string.h>

/* Returns a static failure, for when the heap is exhausted. Callers act on FERRY_DEVICE_LOST and
 * FERRY_CANCELLED, so these two keep their status. Any other becomes FERRY_NO_MEMORY. */
static struct failure *failure_without_memory(ferry_status status)
{
    static struct failure spares[] = {
        {FERRY_DEVICE_LOST, "the device is lost, and " OUT_OF_HEAP, .references = 1},
        {FERRY_CANCELLED, "the work was cancelled, and " OUT_OF_HEAP, .references = 1},
        {FERRY_NO_MEMORY, OUT_OF_HEAP, .references = 1},
    };
    struct failure *spare = spares;
    while (spare->status != status && spare->status != FERRY_NO_MEMORY)
        spare++;
    spare->reported = false;
    return failure_retain(spare);
}

struct failure *failure_new(ferry_status status, const char *message)
{
    static uint64_t serial;

    size_t size = strlen(message) + 1;
    struct failure *failure = malloc(sizeof *failure + size);
    if (!failure)
        return failure_without_memory(status);
    *failure =
        (struct failure){status, memcpy(failure + 1, message, size), ++serial, .references = 1};
    return failure;
}

struct failure *failure_retain(struct failure *failure)
{
    if (failure)
        failure->references++;
    return failure;
}

void failure_release(struct failure *failure)
{
    if (failure && --failure->references == 0)
        free(failure);
}

ferry_status failure_report(struct failure *failure)
{
    if (!failure)
        return FERRY_OK;
    failure->reported = true;
    return fail(failure->status, "%s", failure->message);
}

static bool needs_reporting(const struct failure *failure)
{
    return failure && !failure->reported && failure->status != FERRY_CANCELLED;
}

struct failure *failure_first_unreported(struct failure *a, struct failure *b)
{
    if (needs_reporting(a) && (!needs_reporting(b) || a->serial <= b->serial))
        return a;
    return needs_reporting(b) ? b : NULL;
}
