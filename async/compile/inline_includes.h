/* Turns a kernel's source and the files that it includes into one text. No lock is needed. */
#ifndef ASYNC_COMPILE_INLINE_INCLUDES_H
#define ASYNC_COMPILE_INLINE_INCLUDES_H

#include "async/compile/source.h"
#include "async/os/install_dir.h"

/* Finds a header that is not beside the including file. Returns false to leave the #include to the
 * compiler. */
typedef bool header_finder(const char *name, struct path *path);

/* `given` is the path of the source's file, or NULL. `prelude` goes at the start of the text, and
 * `find` may be NULL. The caller frees `*text`, even after a failure. */
ferry_status source_inline_includes(const char *given, const struct source *source,
                                    const char *prelude, header_finder *find, char **text);

#endif
