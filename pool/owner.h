/* What messages call a buffer, and who holds a pool's. */
#ifndef POOL_OWNER_H
#define POOL_OWNER_H

#include "pool/buffer.h"

/* Under the pool's lock. `label` may be NULL. */
void owner_set_label(struct buffer *buffer, const char *label);

/* The label in quotes, or else what the buffer is for. */
struct owner_name {
    char text[LABEL_BYTES + 2];
};

struct owner_name owner_name(const struct buffer *buffer);

/* Under the pool's lock. Adds the holders to the thread's FERRY_NO_MEMORY. */
void owners_add_to_error(const struct buffer_list *held);

#endif
