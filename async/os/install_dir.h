/* The files that are installed with the library, in a folder of their own. */
#ifndef ASYNC_OS_INSTALL_DIR_H
#define ASYNC_OS_INSTALL_DIR_H

#include <limits.h>

struct path {
    char text[PATH_MAX + 32];
};

struct path install_dir_file(const char *name);

#endif
