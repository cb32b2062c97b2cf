/* Causes of failure, counted under the engine's lock. */
#include "async/core/failure.h"

#include "pool/base/error.h"

#include <stdlib.h>
#include <string.h>

/* A caller acts on the first two, so they keep their status even with no room for a message. */
static struct cause *cause_without_memory(ferry_status status)
{
    static struct cause spares[] = {
        {FERRY_DEVICE_LOST, "the device is lost, and " OUT_OF_HEAP, .references = 1},
        {FERRY_CANCELLED, "the work was cancelled, and " OUT_OF_HEAP, .references = 1},
        {FERRY_NO_MEMORY, OUT_OF_HEAP, .references = 1},
    };
    struct cause *spare = spares;
    while (spare->status != status && spare->status != FERRY_NO_MEMORY)
        spare++;
    spare->reported = false;
    return cause_share(spare);
}

struct cause *cause_new(ferry_status status, const char *message)
{
    static uint64_t serial;

    size_t size = strlen(message) + 1;
    struct cause *cause = malloc(sizeof *cause + size);
    if (!cause)
        return cause_without_memory(status);
    *cause = (struct cause){status, memcpy(cause + 1, message, size), ++serial, .references = 1};
    return cause;
}

struct cause *cause_share(struct cause *cause)
{
    if (cause)
        cause->references++;
    return cause;
}

void cause_drop(struct cause *cause)
{
    if (cause && --cause->references == 0)
        free(cause);
}

ferry_status cause_report(struct cause *cause)
{
    if (!cause)
        return FERRY_OK;
    cause->reported = true;
    return fail(cause->status, "%s", cause->message);
}

static bool is_news(const struct cause *cause)
{
    return cause && !cause->reported && cause->status != FERRY_CANCELLED;
}

struct cause *cause_first_unreported(struct cause *a, struct cause *b)
{
    if (is_news(a) && (!is_news(b) || a->serial <= b->serial))
        return a;
    return is_news(b) ? b : NULL;
}
