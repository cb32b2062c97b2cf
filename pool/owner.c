/* Sets buffers' labels, and totals a pool's buffers by owner and label. */
#include "pool/owner.h"

#include "pool/base/error.h"

#include <stdio.h>
#include <string.h>

#define MAX_NAMED 16

void owner_set_label(struct buffer *buffer, const char *label)
{
    size_t length = label ? strnlen(label, LABEL_BYTES - 1) : 0;
    while (length > 0 && (label[length] & 0xc0) == 0x80) /* do not cut a UTF-8 character */
        length--;
    for (size_t i = 0; i < length; i++)
        buffer->label[i] =
            (char)((unsigned char)label[i] < ' ' || label[i] == 0x7f ? '?' : label[i]);
    buffer->label[length] = '\0';
}

struct owner_name owner_name(const struct buffer *buffer)
{
    static const struct owner_name unlabelled[] = {
        [OWNED_BY_CALLER] = {"no label"},
        [OWNED_BY_PIPELINE] = {"a pipeline"},
        [OWNED_BY_MAPPING] = {"a mapping"},
        [OWNED_AS_SCRATCH] = {"a launch"},
    };
    struct owner_name name = unlabelled[buffer->owner];
    if (*buffer->label)
        snprintf(name.text, sizeof name.text, "\"%s\"", buffer->label);
    return name;
}

static bool same_owner_and_label(const struct buffer *a, const struct buffer *b)
{
    return a->owner == b->owner && strcmp(a->label, b->label) == 0;
}

void owners_add_to_error(const struct buffer_list *held)
{
    struct {
        const struct buffer *first;
        size_t bytes, count;
    } groups[MAX_NAMED + 1] = {0}; /* the last group collects all the others */

    const struct buffer *buffer;
    TAILQ_FOREACH(buffer, held, link) {
        if (buffer->adopted)
            continue;
        size_t i = 0;
        while (i < MAX_NAMED && groups[i].first && !same_owner_and_label(groups[i].first, buffer))
            i++;
        groups[i].first = buffer;
        groups[i].bytes += buffer->bytes;
        groups[i].count++;
    }
    for (size_t i = 0; i < COUNT_OF(groups) && groups[i].first; i++)
        error_set(FERRY_NO_MEMORY, "%s%s %s (%zu bytes in %zu)", ferry_error(),
                  i == 0 ? "; owners:" : ",",
                  i < MAX_NAMED ? owner_name(groups[i].first).text : "others", groups[i].bytes,
                  groups[i].count);
}
