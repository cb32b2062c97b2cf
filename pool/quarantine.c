/* Poisons, checks and reclaims quarantined buffers. Only one thread does this at a time, so that
 * another thread that is short of memory can wait for the result. */
#include "pool/quarantine.h"

#include "pool/free.h"
#include "pool/redzone.h"

static size_t size_with_redzones(const struct buffer *buffer)
{
    return buffer->bytes + 2 * REDZONE_BYTES;
}

/* Removes the buffer from its list, and calls `function` with the pool lock dropped. */
static void unlink_and_call(ferry_pool *pool, struct buffer_list *from, struct buffer *buffer,
                            void (*function)(struct buffer *buffer))
{
    TAILQ_REMOVE(from, buffer, link);
    pthread_mutex_unlock(&pool->lock);
    function(buffer);
    pthread_mutex_lock(&pool->lock);
}

void quarantine_process(ferry_pool *pool, size_t keep)
{
    struct quarantine *self = &pool->quarantine;
    while (self->busy)
        pthread_cond_wait(&pool->changed, &pool->lock);
    self->busy = true;

    struct buffer *buffer;
    while ((buffer = TAILQ_FIRST(&self->arrived))) {
        unlink_and_call(pool, &self->arrived, buffer, redzone_poison_freed);
        TAILQ_INSERT_TAIL(&self->poisoned, buffer, link);
        self->bytes += size_with_redzones(buffer);
    }
    while ((buffer = TAILQ_FIRST(&self->poisoned)) &&
           self->bytes - size_with_redzones(buffer) >= keep) {
        unlink_and_call(pool, &self->poisoned, buffer, redzone_check_freed);
        self->bytes -= size_with_redzones(buffer);
        pool_reclaim(pool, buffer);
    }

    self->busy = false;
    pthread_cond_broadcast(&pool->changed);
}
