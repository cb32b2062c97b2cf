/* Finding out which files a build has read, and where it has looked for others. Whatever cannot be
 * found out makes the list incomplete. No lock is needed. */
#ifndef ASYNC_BACKEND_CPU_DISCOVER_H
#define ASYNC_BACKEND_CPU_DISCOVER_H

#include "async/backend/cpu/inputs.h"

/* The compiler's programs, the headers, and the files that FERRY_CFLAGS names. `output` and `log`
 * are what `compiler -v -E` made of `source`, in the C locale. */
void discover_preprocessed(struct inputs *inputs, const char *compiler, const char *source,
                           const char *output, const char *log);

/* The objects, libraries and scripts in the linker's --dependency-file at `path`. */
void discover_linked(struct inputs *inputs, const char *path);

#endif
