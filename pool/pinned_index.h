/* An index by address of the user's buffers of pinned host memory. With it, work that refers to
 * such a buffer by a plain pointer still counts as a use of the buffer.
 *
 * The index has its own lock, which is taken after any other lock.
 */
#ifndef POOL_PINNED_INDEX_H
#define POOL_PINNED_INDEX_H

#include "pool/buffer.h"

/* These take the index's lock themselves. They ignore buffers that do not belong in the index. */
void pinned_index_add(struct buffer *buffer);
void pinned_index_remove(struct buffer *buffer);

/* Takes the index's lock and returns true. If the index is empty, returns false without locking. */
bool pinned_index_lock(void);
void pinned_index_unlock(void);

/* Returns the buffer that contains `address`, or NULL. Call with the index's lock held. */
struct buffer *pinned_index_find(const char *address);

#endif
