/* Where the library's own files are.
 *
 * The shared library has them beside it. The static one is part of a program that may be anywhere,
 * so it also looks wherever the loader would look for a library. It may then meet another release
 * than it was linked from, and so its folder, STATIC_HOME, has the version in its name.
 */
#include "async/os/install_dir.h"

#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef STATIC_HOME
static const bool is_static = true;
#define HOME STATIC_HOME
#else
static const bool is_static = false;
#define HOME "ferry"
#endif

static char home[PATH_MAX + sizeof HOME];

static bool try_in(const char *folder, const char *step)
{
    struct path path;
    char found[PATH_MAX];
    snprintf(path.text, sizeof path.text, "%s%s/" HOME, folder, step);
    if (!realpath(path.text, found))
        return false;
    /* The source archive unpacks to a folder of the same name. */
    snprintf(path.text, sizeof path.text, "%s/worker", found);
    if (access(path.text, F_OK) != 0)
        return false;
    snprintf(home, sizeof home, "%s", found);
    return true;
}

/* The run path of `object`, LD_LIBRARY_PATH and the system's folders, in the loader's order. */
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

/* At load, as the loader's names may be relative to where the program started. */
__attribute__((constructor)) static void find_home(void)
{
    Dl_info info;
    struct link_map *object = NULL;
    dladdr1(home, &info, (void **)&object, RTLD_DL_LINKMAP);

    char folder[PATH_MAX];
    if (realpath(object && *object->l_name ? object->l_name : "/proc/self/exe", folder))
        *strrchr(folder, '/') = '\0';
    else
        *folder = '\0';
    snprintf(home, sizeof home, "%s/" HOME, folder);

    if (is_static && !try_in(folder, "") && !try_in(folder, "/../lib") &&
        !try_in(folder, "/../lib64"))
        try_loader_paths(object);
}

struct path install_dir_file(const char *name)
{
    struct path path;
    snprintf(path.text, sizeof path.text, "%s/%s", home, name);
    return path;
}
