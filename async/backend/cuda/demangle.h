/* Extracts a C++ function's name and parameter types from its mangled symbol. */
#ifndef ASYNC_BACKEND_CUDA_DEMANGLE_H
#define ASYNC_BACKEND_CUDA_DEMANGLE_H

#include "async/backend/cuda/kernel_lookup.h"

/* Returns "space::kernel", without template arguments, or a copy of the symbol if it is not
 * understood. Returns NULL if memory runs out. The caller must free() the result. */
char *demangle_name(const char *symbol);

/* Fills in the types of the leading parameters, as far as they are understood, and returns their
 * number. */
size_t demangle_parameters(const char *symbol, type_set types[MAX_PARAMETERS]);

#endif
