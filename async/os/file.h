/* Reads and writes whole files as blobs in memory. On failure, each function sets errno and returns
 * false or -1. */
#ifndef ASYNC_OS_FILE_H
#define ASYNC_OS_FILE_H

#include "pool/base/base.h"

/* `bytes` is on the heap, and the caller frees it even after a failure. It ends with a NUL that
 * `size` does not count. */
struct blob {
    char *bytes;
    size_t size;
};

/* Reads from the descriptor's position to the end of the file. Fails with EFBIG if there are more
 * than `most` bytes. */
bool blob_read(int fd, size_t most, struct blob *blob);
bool blob_read_file(int folder, const char *path, size_t most, struct blob *blob);

bool blob_write(int fd, struct blob blob);

/* Returns the descriptor of a new in-memory file with these contents, positioned at its start. */
int blob_as_fd(const char *name, struct blob blob);

#endif
