/* Whether the iterations of a loop may run at the same time. No lock is needed. */
#ifndef ASYNC_BACKEND_CPU_LOOPS_DEPENDENCE_H
#define ASYNC_BACKEND_CPU_LOOPS_DEPENDENCE_H

#include "async/backend/cpu/loops/outline.h"

/* Why they may not: `reason` is to be followed by `name`. It is NULL if they may. */
struct dependence {
    const char *reason;
    struct token name;
};

/* Reads the statement that starts at `body`, whose iterations are counted by `index`. */
struct dependence dependence_find(const struct outline *outline, struct token index, size_t body);

#endif
