/* What the symbol of a C++ function tells of its name and its parameters. */
#ifndef ASYNC_BACKEND_CUDA_DEMANGLE_H
#define ASYNC_BACKEND_CUDA_DEMANGLE_H

#include "async/backend/cuda/kernel_lookup.h"

/* "space::kernel", with no template arguments, or a copy of a symbol that is not understood. NULL
 * if the heap is full. */
char *mangled_name(const char *symbol);

/* Fills in as many of the first parameters as are understood, and returns that number. */
size_t mangled_parameters(const char *symbol, type_set types[MAX_PARAMETERS]);

#endif
