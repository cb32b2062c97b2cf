/* Finds which files a build has read, and where it has looked for others. If something cannot be
 * found out, the list is marked incomplete. No lock is needed. */
#ifndef ASYNC_BACKEND_CPU_DISCOVER_H
#define ASYNC_BACKEND_CPU_DISCOVER_H

#include "async/backend/cpu/inputs.h"

/* Records the compiler's programs, the headers, and the files that FERRY_CFLAGS names. `output` and
 * `log` are the stdout and stderr of `compiler -v -E` on `source`, in the C locale. */
void discover_preprocessed(struct inputs *inputs, const char *compiler, const char *source,
                           const char *output, const char *log);

/* Records the objects, libraries and scripts in the linker's --dependency-file at `path`. */
void discover_linked(struct inputs *inputs, const char *path);

#endif
