/* Loading shared objects and finding their functions. */
#include "async/device/cpu/module.h"

#include "async/device/cpu/team.h"
#include "async/system.h"
#include "pool/error.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <unistd.h>

struct fd_path {
    char text[64];
};

/* By number and not as /proc/self, so that a debugger can read the file too. */
static struct fd_path path_of(int fd)
{
    struct fd_path path;
    char self[24] = "self";
    ssize_t length = readlink("/proc/self", self, sizeof self);
    snprintf(path.text, sizeof path.text, "/proc/%.*s/fd/%d", (int)length, self, fd);
    return path;
}

/* An OpenMP runtime's threads outlive the module that started them, so its code must too. */
static void keep_openmp_loaded(void *handle)
{
    Dl_info runtime;
    void *function = dlsym(handle, "omp_get_num_threads");
    if (function && dladdr(function, &runtime))
        dlopen(runtime.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_NODELETE);
}

/* The loader knows a module by its path. One that could not be unloaded, or whose descriptor a
 * kernel has closed, would be mistaken for the next to get that number. */
static bool move_to_fresh_number(int *fd)
{
    for (void *namesake;
         *fd >= 0 && (namesake = dlopen(path_of(*fd).text, RTLD_NOW | RTLD_NOLOAD));) {
        dlclose(namesake);
        int higher = fcntl(*fd, F_DUPFD_CLOEXEC, *fd + 1);
        fd_close(fd);
        *fd = higher;
    }
    return *fd >= 0;
}

ferry_status module_open(const char *path, int *fd, uint64_t *module)
{
    if (!path && !move_to_fresh_number(fd))
        return fail(FERRY_NO_MEMORY, "cannot load a kernel: %m");
    void *handle = dlopen(path ? path : path_of(*fd).text, RTLD_NOW | RTLD_LOCAL);
    if (!handle)
        return fail(FERRY_UNAVAILABLE, "%s", dlerror());
    keep_openmp_loaded(handle);
    struct ferry_team_ *team = path ? NULL : dlsym(handle, "ferry_team_");
    if (team)
        *team = team_calls;
    *module = (uintptr_t)handle;
    return FERRY_OK;
}

void module_close(uint64_t module, int fd)
{
    dlclose((void *)module);
    fd_close(&fd);
}

ferry_status module_find(uint64_t module, const char *name, uint64_t *entry)
{
    /* dlsym() also finds variables, and whatever the module's dependencies have. */
    void *address = dlsym((void *)module, name);
    Dl_info info;
    struct link_map *own, *owner;
    const ElfW(Sym) * symbol;
    if (!address || dlinfo((void *)module, RTLD_DI_LINKMAP, &own) != 0 ||
        !dladdr1(address, &info, (void **)&owner, RTLD_DL_LINKMAP) || owner != own ||
        !dladdr1(address, &info, (void **)&symbol, RTLD_DL_SYMENT) ||
        (symbol && ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT))
        return fail(FERRY_UNAVAILABLE, "it has no function \"%s\"", name);
    *entry = (uintptr_t)address;
    return FERRY_OK;
}
