/* The install directory, which holds the library's private files, such as the worker and the kernel
 * headers. */
#ifndef ASYNC_OS_INSTALL_DIR_H
#define ASYNC_OS_INSTALL_DIR_H

#include <limits.h>

struct path {
    char text[PATH_MAX + 32];
};

/* Returns the path of the file `name` in the install directory. The file need not exist. */
struct path install_dir_file(const char *name);

#endif
