/* The tokens of preprocessed C. Nothing here needs the lock. */
#ifndef ASYNC_COMPILE_TOKEN_H
#define ASYNC_COMPILE_TOKEN_H

#include "pool/base/base.h"

#include <string.h>

struct token {
    const char *start;
    size_t length; /* 0 at the end of the text */
};

/* A word or number, a literal in quotes, an operator, or a single other byte. Lines that begin
 * with `#`, which are line markers and pragmas, are passed over. */
struct token token_next(const char **text);

/* A name or a keyword. */
bool token_is_word(struct token token);

/* `list` has a space after each of its members. */
bool token_is_among(struct token token, const char *list);

static inline bool tokens_equal(struct token a, struct token b)
{
    return a.length == b.length && (a.length == 0 || memcmp(a.start, b.start, a.length) == 0);
}

static inline bool token_is(struct token token, const char *text)
{
    return tokens_equal(token, (struct token){text, strlen(text)});
}

#endif
