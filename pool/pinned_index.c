/* The index of pinned buffers. There is one tree for the whole process, because a device may be
 * given another device's pinned memory. */
#include "pool/pinned_index.h"

#include "pool/pool.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static RB_HEAD(pinned, buffer) tree;
static atomic_size_t count;

/* `key` compares equal to `buffer` if it starts inside `buffer`. */
static int compare_starts(const struct buffer *key, const struct buffer *buffer)
{
    uintptr_t address = (uintptr_t)key->start.at, start = (uintptr_t)buffer->start.at;
    return address < start ? -1 : address - start >= buffer->bytes;
}

TREE_FUNCTIONS(pinned, buffer, by_address, compare_starts)

static bool is_pinned(const struct buffer *buffer)
{
    return buffer->pool->provider->is_host && buffer->bytes > 0 && buffer->owner == OWNED_BY_CALLER;
}

void pinned_index_add(struct buffer *buffer)
{
    if (!is_pinned(buffer))
        return;
    pthread_mutex_lock(&lock);
    RB_INSERT(pinned, &tree, buffer);
    count++;
    pthread_mutex_unlock(&lock);
}

void pinned_index_remove(struct buffer *buffer)
{
    if (!is_pinned(buffer))
        return;
    pthread_mutex_lock(&lock);
    RB_REMOVE(pinned, &tree, buffer);
    count--;
    pthread_mutex_unlock(&lock);
}

bool pinned_index_lock(void)
{
    return count > 0 && pthread_mutex_lock(&lock) == 0;
}

void pinned_index_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

struct buffer *pinned_index_find(const char *address)
{
    struct buffer key;
    key.start.at = (char *)address;
    return RB_FIND(pinned, &tree, &key);
}
