/* A kernel's source as one text, with included files written into it. No lock is needed. */
#ifndef ASYNC_COMPILE_INLINE_INCLUDES_H
#define ASYNC_COMPILE_INLINE_INCLUDES_H

#include "async/compile/source.h"
#include "async/os/install_dir.h"

/* Gives the path of a header that is not the user's own, or false to leave it to the compiler. */
typedef bool header_finder(const char *name, struct path *path);

/* `given` is the source's file, or NULL. `prelude` comes first, and `find` may be NULL. free()
 * `*text`, even after a failure. */
ferry_status source_inline_includes(const char *given, const struct source *source,
                                    const char *prelude, header_finder *find, char **text);

#endif
