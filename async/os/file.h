/* Whole files in memory. Each function returns false, with errno, on failure. */
#ifndef ASYNC_OS_FILE_H
#define ASYNC_OS_FILE_H

#include "pool/base/base.h"

/* `bytes` is on the heap, for the owner to free even after a failure, and ends with a NUL that
 * `size` does not count. */
struct blob {
    char *bytes;
    size_t size;
};

/* From the descriptor's position to its end. EFBIG past `most` bytes. */
bool blob_read(int fd, size_t most, struct blob *blob);
bool blob_read_file(int folder, const char *path, size_t most, struct blob *blob);

bool blob_write(int fd, struct blob blob);

/* A new file in memory with these contents, at its start, or -1. */
int blob_as_fd(const char *name, struct blob blob);

#endif
