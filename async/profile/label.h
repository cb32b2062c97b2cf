/* A name that the user gave, made safe to print and to put in JSON. No lock is needed. */
#ifndef ASYNC_PROFILE_LABEL_H
#define ASYNC_PROFILE_LABEL_H

#include "pool/base/base.h"

struct label {
    char *text;   /* UTF-8 on one line, with `?` for what is not printable */
    char *quoted; /* the same text as a JSON string */
};

/* If `text` is NULL or empty, the label is made of `kind` and `number`. Call label_release() even
 * if this fails. */
ferry_status label_init(struct label *label, const char *text, const char *kind, unsigned number);
void label_release(struct label *label);

#endif
