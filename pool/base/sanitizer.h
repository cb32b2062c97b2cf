/* Support for programs that run under AddressSanitizer or Valgrind. The library links neither tool,
 * and need not be built with AddressSanitizer. */
#ifndef POOL_BASE_SANITIZER_H
#define POOL_BASE_SANITIZER_H

#include "pool/base/base.h"

/* Whether AddressSanitizer or Valgrind's Memcheck is checking accesses to the heap. */
bool sanitizer_watches_heap(void);

/* Makes the tool report any access to this range, which is part of a heap block. */
void sanitizer_poison(void *at, size_t bytes);

/* Whether a module compiled with AddressSanitizer would find that runtime in this process. */
bool sanitizer_accepts_modules(void);

/* Whether the program runs under any Valgrind tool. Valgrind's emulated processor lacks some of the
 * real processor's instructions. */
bool sanitizer_emulates_cpu(void);

#endif
