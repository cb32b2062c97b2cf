/* Causes of failure, counted under the engine's lock. */
#include "async/core/failure.h"

#include "pool/base/error.h"

#include <stdlib.h>
#include <string.h>

/* A caller acts on the first two, so they keep their status even with no room for a message. */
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

static bool is_news(const struct failure *failure)
{
    return failure && !failure->reported && failure->status != FERRY_CANCELLED;
}

struct failure *failure_first_unreported(struct failure *a, struct failure *b)
{
    if (is_news(a) && (!is_news(b) || a->serial <= b->serial))
        return a;
    return is_news(b) ? b : NULL;
}
