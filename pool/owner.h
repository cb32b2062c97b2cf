/* What messages call a buffer, and who holds a pool's. */
#ifndef POOL_OWNER_H
#define POOL_OWNER_H

#include "pool/buffer.h"

/* Under the pool's lock. `label` may be NULL. */
void holder_set_label(struct buffer *buffer, const char *label);

/* The label in quotes, or else what the buffer is for. */
struct holder_name {
    char text[LABEL_BYTES + 2];
};

struct holder_name holder_name(const struct buffer *buffer);

/* Under the pool's lock. Adds the holders to the thread's FERRY_NO_MEMORY. */
void holders_blame(const struct buffer_list *held);

#endif
