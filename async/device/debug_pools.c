/* Choosing a pool's debug checks, and listing the buffers that were never freed. */
#include "async/device/debug.h"

#include "async/core/device.h"
#include "async/os/system.h"
#include "pool/base/error.h"
#include "pool/base/sanitizer.h"
#include "pool/owner.h"

#include <stdlib.h>
#include <string.h>

#define MAX_LISTED 100

static ferry_status read_variable(bool *debug)
{
    const char *text = secure_getenv("FERRY_DEBUG");
    *debug = text && strcmp(text, "1") == 0;
    if (*debug || !text || !*text || strcmp(text, "0") == 0)
        return FERRY_OK;
    return fail(FERRY_INVALID, "FERRY_DEBUG is \"%s\"; give 1 to check buffers, or 0", text);
}

/* A heap block to free once all its uses have ended. The waiter waits for one use after another.
 * The uses are copied here, because the buffer's record may be reused before then. */
struct late_free {
    struct waiter waiter;
    void *heap;
    size_t count;
    ferry_signal uses[];
};

static void free_or_wait(struct waiter *waiter)
{
    struct late_free *late = CONTAINER_OF(waiter, struct late_free, waiter);
    failure_release(waiter->failure);
    waiter->failure = NULL;
    if (late->count > 0) {
        signal_notify(late->uses[--late->count], waiter);
        return;
    }
    free(late->heap);
    free(late);
}

static bool free_after(void *heap, const ferry_signal *uses, size_t count)
{
    struct late_free *late = malloc(sizeof *late + count * sizeof *uses);
    if (!late)
        return false;
    *late = (struct late_free){{.fire = free_or_wait}, heap, count};
    memcpy(late->uses, uses, count * sizeof *uses);
    engine_lock();
    free_or_wait(&late->waiter);
    engine_unlock();
    return true;
}

ferry_status debug_configure(ferry_device *device, ferry_pool *pool)
{
    ferry_status status = FERRY_OK;
    if (device->pool)
        pool->debug = device->pool->debug;
    else
        status = read_variable(&pool->debug);

    /* Only kernels that run in this process can use its heap. */
    uint64_t features =
        device->memory.features & (FERRY_HOST_VISIBLE | FERRY_ISOLATED | FERRY_NATIVE);
    if (features == FERRY_HOST_VISIBLE && sanitizer_watches_heap()) {
        pool->check = CHECK_HEAP;
        pool->free_after = free_after;
    } else if (pool->debug) {
        pool->check = CHECK_REDZONES;
        pool->print = print_to_stderr;
    }
    return status;
}

void debug_list_unfreed(ferry_pool *pool)
{
    size_t count = 0;
    pthread_mutex_lock(&pool->lock);
    const struct buffer *buffer;
    TAILQ_FOREACH(buffer, &pool->held, link) {
        if (buffer->adopted || buffer->owner == OWNED_BY_PIPELINE || ++count > MAX_LISTED)
            continue;
        print_to_stderr("ferry: a buffer of %zu bytes on %s (%s) was never freed\n", buffer->bytes,
                        pool->provider->name, owner_name(buffer).text);
    }
    pthread_mutex_unlock(&pool->lock);
    if (count > MAX_LISTED)
        print_to_stderr("ferry: nor were %zu more of that pool\n", count - MAX_LISTED);
}
