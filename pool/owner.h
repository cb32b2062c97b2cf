/* Names for buffers and their owners, for use in messages. */
#ifndef POOL_OWNER_H
#define POOL_OWNER_H

#include "pool/buffer.h"

/* Copies `label`, which may be NULL, into the buffer. Truncates it and replaces control characters.
 * Call with the pool lock held. */
void owner_set_label(struct buffer *buffer, const char *label);

/* A buffer's label in quotes or, if it has no label, the kind of its owner. */
struct owner_name {
    char text[LABEL_BYTES + 2];
};

struct owner_name owner_name(const struct buffer *buffer);

/* Appends the owners of the `held` buffers, with their sizes, to the calling thread's
 * FERRY_NO_MEMORY message. Call with the pool lock held. */
void owners_add_to_error(const struct buffer_list *held);

#endif
