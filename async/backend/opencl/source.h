/* A kernel's source as one text, with its defines and included files written into it. A compiler's
 * options cannot be trusted with blanks or quotes, and some drivers cache a program without
 * looking at what it includes. */
#ifndef ASYNC_BACKEND_OPENCL_SOURCE_H
#define ASYNC_BACKEND_OPENCL_SOURCE_H

#include "async/compile/source.h"

/* `prelude` comes first. free() `*text`, even after a failure. */
ferry_status opencl_text_gather(const ferry_kernel_options *options, const struct source *source,
                                const char *prelude, char **text);

/* Oclgrind's log ignores #line. Returns a copy to free() that names the user's files and lines in
 * place of those of `text`, or NULL. */
char *opencl_text_locate(const char *text, const char *log);

#endif
