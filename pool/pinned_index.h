/* The buffers of host memory, by address, so that work which names one by a pointer counts as its
 * use. Their lock is taken after any other. */
#ifndef POOL_PINNED_INDEX_H
#define POOL_PINNED_INDEX_H

#include "pool/buffer.h"

/* These take the lock themselves, and pass over other buffers. */
void pinned_index_add(struct buffer *buffer);
void pinned_index_remove(struct buffer *buffer);

/* Takes the lock, unless there are none, in which case it returns false. */
bool pinned_index_lock(void);
void pinned_index_unlock(void);

/* The buffer that holds an address, or NULL. */
struct buffer *pinned_index_find(const char *address);

#endif
