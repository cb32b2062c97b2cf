/* Finds and loads NVRTC, and finds the CUDA toolkit's headers. */
#include "async/backend/cuda/nvrtc.h"

#include "pool/base/error.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FLAGS (RTLD_NOW | RTLD_LOCAL)
#define TOOLKITS 5

/* Returns a folder in which a toolkit may be installed, or NULL if its variable is not set. */
static const char *toolkit(size_t index)
{
    const char *roots[TOOLKITS] = {secure_getenv("CUDA_HOME"), secure_getenv("CUDA_PATH"),
                                   "/usr/local/cuda", "/opt/cuda", "/usr"};
    return roots[index] && *roots[index] ? roots[index] : NULL;
}

static void *open_in_toolkits(const char *name)
{
    void *library = NULL;
    for (size_t i = 0; i < 2 * TOOLKITS && !library; i++) {
        if (!toolkit(i / 2))
            continue;
        struct path path;
        snprintf(path.text, sizeof path.text, "%s/%s/%s", toolkit(i / 2), i % 2 ? "lib" : "lib64",
                 name);
        library = dlopen(path.text, FLAGS);
    }
    return library;
}

static ferry_status open_library(int driver_version, void **library)
{
    const char *chosen = secure_getenv("FERRY_NVRTC");
    if (chosen && *chosen)
        return (*library = dlopen(chosen, FLAGS))
                   ? FERRY_OK
                   : fail(FERRY_UNAVAILABLE, "the NVRTC that FERRY_NVRTC names is missing (%s)",
                          dlerror());

    /* A driver cannot run code built by a later major version of NVRTC. */
    static const char *const names[] = {"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so"};
    size_t first = driver_version < 13000;
    *library = NULL;
    for (size_t i = first; i < COUNT_OF(names) && !*library; i++)
        *library = dlopen(names[i], FLAGS);
    for (size_t i = first; i < COUNT_OF(names) && !*library; i++)
        *library = open_in_toolkits(names[i]);
    if (*library)
        return FERRY_OK;
    return fail(FERRY_UNAVAILABLE,
                "NVRTC (%s) is not installed; install it from the CUDA toolkit, name it in "
                "FERRY_NVRTC, or load a .ptx or .cubin file",
                names[first]);
}

static ferry_status find_functions(void *library, struct nvrtc_api *api)
{
#define SLOT(name, ...) {#name, &api->name},
    const struct {
        const char *name;
        void *slot;
    } functions[] = {NVRTC_FUNCTIONS(SLOT)};

    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        void *function = dlsym(library, functions[i].name);
        if (!function)
            return fail(FERRY_UNAVAILABLE, "NVRTC has no %s; install the NVRTC of CUDA 12 or later",
                        functions[i].name);
        memcpy(functions[i].slot, &function, sizeof function);
    }
    return FERRY_OK;
}

static bool has_headers(const char *root, const char *suffix, struct path *headers)
{
    struct path sample;
    snprintf(sample.text, sizeof sample.text, "%s%s/include/cuda_fp16.h", root, suffix);
    if (access(sample.text, R_OK) != 0)
        return false;
    *strrchr(sample.text, '/') = '\0';
    *headers = sample;
    return true;
}

static void find_builtins_and_headers(struct nvrtc *nvrtc)
{
    Dl_info library;
    char folder[PATH_MAX];
    if (dladdr((void *)nvrtc->api.nvrtcVersion, &library) && realpath(library.dli_fname, folder)) {
        *strrchr(folder, '/') = '\0';

        /* NVRTC opens this library by its bare name, which fails if it is outside the dynamic
         * loader's search path. So load it first, by its full path. */
        char builtins[PATH_MAX + 64];
        snprintf(builtins, sizeof builtins, "%s/libnvrtc-builtins.so.%d.%d", folder, nvrtc->major,
                 nvrtc->minor);
        dlopen(builtins, FLAGS);
        if (has_headers(folder, "/..", &nvrtc->headers))
            return;
    }
    for (size_t i = 0; i < TOOLKITS; i++)
        if (toolkit(i) && has_headers(toolkit(i), "", &nvrtc->headers))
            return;
}

static ferry_status load(int driver_version, struct nvrtc *nvrtc)
{
    void *library;
    ferry_status status = open_library(driver_version, &library);
    if (status != FERRY_OK || (status = find_functions(library, &nvrtc->api)) != FERRY_OK)
        return status;
    nvrtc->api.nvrtcVersion(&nvrtc->major, &nvrtc->minor);
    if (nvrtc->major > driver_version / 1000)
        return fail(FERRY_UNAVAILABLE,
                    "NVRTC %d.%d is too new for the NVIDIA driver, which runs CUDA %d; update the "
                    "driver, or name an older NVRTC in FERRY_NVRTC",
                    nvrtc->major, nvrtc->minor, driver_version / 1000);
    find_builtins_and_headers(nvrtc);
    return FERRY_OK;
}

ferry_status nvrtc_get(int driver_version, const struct nvrtc **result)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct nvrtc nvrtc;
    static bool loaded;
    pthread_mutex_lock(&lock);
    ferry_status status = loaded ? FERRY_OK : load(driver_version, &nvrtc);
    loaded = status == FERRY_OK;
    pthread_mutex_unlock(&lock);
    *result = &nvrtc;
    return status;
}
