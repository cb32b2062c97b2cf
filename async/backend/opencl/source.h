/* Turns a kernel's source into one text, with its defines and included files written into it.
 * Compiler options are unreliable when they contain blanks or quotes, and some drivers cache a
 * program without checking the files that it includes. */
#ifndef ASYNC_BACKEND_OPENCL_SOURCE_H
#define ASYNC_BACKEND_OPENCL_SOURCE_H

#include "async/compile/source.h"

/* Produces that text, with `prelude` at its start. The caller must free() `*text`, even after a
 * failure. */
ferry_status opencl_source_assemble(const ferry_kernel_options *options,
                                    const struct source *source, const char *prelude, char **text);

/* Oclgrind's build log ignores #line. Returns a copy of `log` that names the user's files and lines
 * instead of lines of `text`, or NULL if memory runs out. The caller must free() it. */
char *opencl_source_map_log(const char *text, const char *log);

#endif
