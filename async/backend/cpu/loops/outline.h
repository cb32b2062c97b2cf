/* The outline of a preprocessed file: its tokens, which brackets pair up, and where statements,
 * operands and functions begin and end. Places are indexes of tokens, and an end is one past the
 * last. Text that is not C gives places that are useless, but in range. No lock is needed. */
#ifndef ASYNC_BACKEND_CPU_LOOPS_OUTLINE_H
#define ASYNC_BACKEND_CPU_LOOPS_OUTLINE_H

#include "async/compile/token.h"
#include "pool/base/vector.h"

/* A bound for functions that call themselves once for each level of nesting. */
#define OUTLINE_DEPTH 256

struct outline {
    VECTOR(struct outline_token {
        struct token token;
        size_t partner; /* of a bracket; otherwise the token's own place */
    })
    tokens;
    VECTOR(size_t) functions; /* the name in each declaration or definition at file scope */
    bool is_unfit; /* a bracket is never closed, or they nest deeper than OUTLINE_DEPTH */
};

/* The outline points into `text`. Release it even after a failure. */
ferry_status outline_read(const char *text, struct outline *outline);
void outline_release(struct outline *outline);

/* Outside the file, a token of no length that is its own partner. */
struct token outline_at(const struct outline *outline, size_t place);
size_t outline_partner(const struct outline *outline, size_t place);

/* Whether the token is one of `list`, which is as for token_is_among(). */
bool outline_has(const struct outline *outline, size_t place, const char *list);

/* The first such token from `from` on that is not inside further brackets, or else `to`. */
size_t outline_find(const struct outline *outline, size_t from, size_t to, const char *list);

size_t outline_statement_end(const struct outline *outline, size_t from);

/* Of a name or a group in parentheses, with its subscripts, members and calls. */
size_t outline_operand_start(const struct outline *outline, size_t end);
size_t outline_operand_end(const struct outline *outline, size_t from);

/* The place of the name in that function's definition, or else in a declaration, or else 0. */
size_t outline_function(const struct outline *outline, struct token name);

#endif
