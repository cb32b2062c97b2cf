/* One thread at a time tends it, so that another that is short of room can wait for the outcome. */
#include "pool/quarantine.h"

#include "pool/free.h"
#include "pool/redzone.h"

static size_t weight(const struct buffer *buffer)
{
    return buffer->bytes + 2 * REDZONE_BYTES;
}

static void treat(ferry_pool *pool, struct buffer_list *from, struct buffer *buffer,
                  void (*treatment)(struct buffer *buffer))
{
    TAILQ_REMOVE(from, buffer, link);
    pthread_mutex_unlock(&pool->lock);
    treatment(buffer);
    pthread_mutex_lock(&pool->lock);
}

void quarantine_tend(ferry_pool *pool, size_t keep)
{
    struct quarantine *self = &pool->quarantine;
    while (self->tended)
        pthread_cond_wait(&pool->changed, &pool->lock);
    self->tended = true;

    struct buffer *buffer;
    while ((buffer = TAILQ_FIRST(&self->arrived))) {
        treat(pool, &self->arrived, buffer, redzone_poison_freed);
        TAILQ_INSERT_TAIL(&self->resting, buffer, link);
        self->bytes += weight(buffer);
    }
    while ((buffer = TAILQ_FIRST(&self->resting)) && self->bytes - weight(buffer) >= keep) {
        treat(pool, &self->resting, buffer, redzone_check_freed);
        self->bytes -= weight(buffer);
        pool_vacate(pool, buffer);
    }

    self->tended = false;
    pthread_cond_broadcast(&pool->changed);
}
