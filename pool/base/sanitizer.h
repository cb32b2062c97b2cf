/* AddressSanitizer and Valgrind, if the program runs under one. The library links neither, and need
 * not have been built with the first. */
#ifndef POOL_BASE_SANITIZER_H
#define POOL_BASE_SANITIZER_H

#include "pool/base/base.h"

/* Whether one of them checks each use of the heap. */
bool sanitizer_watches_heap(void);

/* Has it report any use of this part of a block of the heap. */
void sanitizer_poison(void *at, size_t bytes);

/* Whether a module that was compiled for AddressSanitizer would find its runtime here. */
bool sanitizer_accepts_modules(void);

/* Under any of Valgrind's tools, whose processor lacks some of the real one's instructions. */
bool sanitizer_emulates_cpu(void);

#endif
