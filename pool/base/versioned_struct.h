/* Reads and writes the public structs that begin with `struct_size`. The caller may have been
 * compiled against an older or a newer version of the struct. */
#ifndef POOL_BASE_VERSIONED_STRUCT_H
#define POOL_BASE_VERSIONED_STRUCT_H

#include "pool/base/base.h"

/* Copies the caller's options, which may be NULL, into `ours`, which has `size` bytes. Missing
 * fields become zero. Returns FERRY_UNSUPPORTED if a field that this version does not know is
 * set. */
ferry_status versioned_struct_read(void *ours, size_t size, const void *theirs);

/* Fills the caller's struct from `ours`. Fields that this version does not know become zero. */
ferry_status versioned_struct_write(void *theirs, const void *ours, size_t size);

#endif
