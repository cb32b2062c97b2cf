/* Calling a function whose parameters are known only at run time. */
#ifndef ASYNC_BACKEND_CPU_INVOKE_H
#define ASYNC_BACKEND_CPU_INVOKE_H

#include "async/compile/signature.h"

/* Each value's bytes begin its word; `types` are enum type, or NULL if all are pointers. */
void call_function(uint64_t entry, uint64_t *values, const uint8_t *types, unsigned count);

#endif
