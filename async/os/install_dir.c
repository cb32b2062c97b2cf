/* Finds the install directory.
 *
 * For the shared library, the directory is beside the library. The static library is part of a
 * program that may be anywhere, so it also searches wherever the dynamic loader would search for a
 * library. That search could find another release of ferry, so the static library's directory,
 * STATIC_INSTALL_DIR, has the version in its name.
 */
#include "async/os/install_dir.h"

#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef STATIC_INSTALL_DIR
static const bool is_static = true;
#define DIR_NAME STATIC_INSTALL_DIR
#else
static const bool is_static = false;
#define DIR_NAME "ferry"
#endif

static char install_dir[PATH_MAX + sizeof DIR_NAME];

/* If the install directory is in `folder` followed by `suffix`, records it and returns true. */
static bool try_in(const char *folder, const char *suffix)
{
    struct path path;
    char found[PATH_MAX];
    snprintf(path.text, sizeof path.text, "%s%s/" DIR_NAME, folder, suffix);
    if (!realpath(path.text, found))
        return false;
    /* Check for the worker, because the source archive unpacks to a folder of the same name. */
    snprintf(path.text, sizeof path.text, "%s/worker", found);
    if (access(path.text, F_OK) != 0)
        return false;
    snprintf(install_dir, sizeof install_dir, "%s", found);
    return true;
}

/* Searches the run path of `object`, LD_LIBRARY_PATH and the system's folders, in the loader's
 * order. */
static void try_loader_paths(struct link_map *object)
{
    Dl_serinfo size, *paths;
    if (!object || dlinfo(object, RTLD_DI_SERINFOSIZE, &size) || !(paths = malloc(size.dls_size)))
        return;
    *paths = size;
    unsigned count = dlinfo(object, RTLD_DI_SERINFO, paths) == 0 ? paths->dls_cnt : 0;
    for (const Dl_serpath *path = paths->dls_serpath; count > 0; path++, count--)
        if (try_in(path->dls_name, ""))
            break;
    free(paths);
}

/* Runs when the library is loaded, because the loader's paths may be relative to the directory in
 * which the program started. */
__attribute__((constructor)) static void find_install_dir(void)
{
    Dl_info info;
    struct link_map *object = NULL;
    dladdr1(install_dir, &info, (void **)&object, RTLD_DL_LINKMAP);

    char folder[PATH_MAX];
    if (realpath(object && *object->l_name ? object->l_name : "/proc/self/exe", folder))
        *strrchr(folder, '/') = '\0';
    else
        *folder = '\0';
    snprintf(install_dir, sizeof install_dir, "%s/" DIR_NAME, folder);

    if (is_static && !try_in(folder, "") && !try_in(folder, "/../lib") &&
        !try_in(folder, "/../lib64"))
        try_loader_paths(object);
}

struct path install_dir_file(const char *name)
{
    struct path path;
    snprintf(path.text, sizeof path.text, "%s/%s", install_dir, name);
    return path;
}
