/* From a path or a text to a function on the device. A file is loaded once, so that its kernels
 * share its statics. */
#include "async/device/cpu/library.h"

#include "async/device.h"
#include "async/device/cpu/compiler.h"
#include "async/device/cpu/loops/prepare.h"
#include "async/device/cpu/ring.h"
#include "async/device/home.h"
#include "async/device/source.h"
#include "async/observe/observer.h"
#include "async/system.h"
#include "pool/error.h"
#include "pool/tools.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void loaded_free(struct loaded *loaded)
{
    free(loaded->path);
    free(loaded->object.bytes);
    free(loaded);
}

static struct loaded *find_loaded(struct library *library, struct cache_key key)
{
    struct loaded *loaded;
    SLIST_FOREACH(loaded, &library->modules, link)
        if (loaded->key.high == key.high && loaded->key.low == key.low)
            break;
    return loaded;
}

/* Valgrind reads a module's symbols as it is loaded, and only from a file that has a name. */
static bool open_named(struct library *library, struct loaded *loaded)
{
    char path[] = "/tmp/ferry-kernel-XXXXXX";
    int made = mkostemp(path, O_CLOEXEC);
    if (made < 0)
        return false;
    loaded->fd = fd_lift(made);
    bool opened = loaded->fd >= 0 && blob_write(loaded->fd, loaded->object) &&
                  library->open(library, loaded) == FERRY_OK;
    if (!opened)
        fd_close(&loaded->fd);
    unlink(path);
    return opened;
}

static ferry_status open_loaded(struct library *library, struct loaded *loaded)
{
    if (!loaded->path && tools_emulate_cpu() && open_named(library, loaded))
        return FERRY_OK;
    loaded->fd = loaded->path ? -1 : blob_as_fd("ferry-kernel", loaded->object);
    if (!loaded->path && loaded->fd < 0)
        return fail(FERRY_IO, "cannot load a kernel: %m");
    ferry_status status = library->open(library, loaded);
    if (status != FERRY_OK)
        fd_close(&loaded->fd);
    return status;
}

/* Takes over the `path` and `object` of `wanted`. */
static ferry_status add_loaded(struct library *library, struct loaded wanted,
                               struct loaded **result)
{
    struct loaded *loaded = malloc(sizeof *loaded);
    ferry_status status = loaded ? open_loaded(library, &wanted) : fail_heap();
    if (status != FERRY_OK) {
        free(wanted.path);
        free(wanted.object.bytes);
        free(loaded);
        return status;
    }
    *loaded = wanted;
    struct loaded **end = &SLIST_FIRST(&library->modules);
    while (*end)
        end = &SLIST_NEXT(*end, link);
    *end = *result = loaded;
    return FERRY_OK;
}

static ferry_status find_entry(struct library *library, const struct loaded *loaded,
                               const char *origin, ferry_kernel *kernel)
{
    kernel->module = loaded;
    ferry_status status = library->find(library, loaded->module, kernel->name, &kernel->entry);
    if (status != FERRY_OK)
        return fail(status, "cannot load %s: %s", origin, ferry_error());
    /* The loops of a shared object cannot be checked, so they are shared only on request. One that
     * was built without OpenMP lacks this function. */
    if (!loaded->path || !kernel->device->cores_given || kernel->device->cores == 1)
        return FERRY_OK;
    status = library->find(library, loaded->module, "ferry_set_threads_", &kernel->set_threads);
    return status == FERRY_UNAVAILABLE ? FERRY_OK : status;
}

static ferry_status load_shared(struct library *library, const ferry_kernel_options *options,
                                ferry_kernel *kernel)
{
    struct path path;
    if (!realpath(options->path, path.text))
        return fail(FERRY_UNAVAILABLE, "cannot open %s: %m", options->path);
    if (!options->name || options->define_count > 0)
        return fail(FERRY_INVALID,
                    "%s is built already: it needs a function's name, and takes no "
                    "defines",
                    options->path);
    if (!(kernel->name = strdup(options->name)))
        return fail_heap();

    struct cache_key key = {0};
    cache_key_add(&key, path.text, strlen(path.text));
    struct loaded *loaded = find_loaded(library, key);
    ferry_status status = FERRY_OK;
    if (!loaded) {
        struct loaded wanted = {key, .path = strdup(path.text)};
        status = wanted.path ? add_loaded(library, wanted, &loaded) : fail_heap();
    }
    return status == FERRY_OK ? find_entry(library, loaded, options->path, kernel) : status;
}

static ferry_status build(struct library *library, struct blob preprocessed, struct cache_key key,
                          const char *origin, enum build how, struct loaded **loaded)
{
    struct blob object;
    ferry_status status = FERRY_OK;
    if (!cache_load(key, &object) &&
        (status = compiler_build(preprocessed, origin, how, &object)) == FERRY_OK)
        cache_store(key, object);
    if (status == FERRY_OK)
        return add_loaded(library, (struct loaded){key, .object = object}, loaded);
    free(object.bytes);
    return status;
}

static ferry_status load_text(struct library *library, const char *text, const char *origin,
                              const ferry_kernel_options *options, ferry_kernel *kernel)
{
    struct blob preprocessed;
    struct cache_key key;
    struct loaded *loaded;
    ferry_device *device = kernel->device;
    enum build how = library->checked ? BUILD_CHECKED : BUILD_PLAIN;
    if (how != BUILD_CHECKED && device->pool->guard == GUARD_HEAP && tools_take_sanitized_code())
        how |= BUILD_SANITIZED;
    struct loop_options loops = {.may_share = device->cores > 1,
                                 .explain = observer_reports(device->observer)};
    struct loop_findings found = {0};
    ferry_status status = compiler_preprocess(text, origin, options, how, &preprocessed, &key);
    if (status == FERRY_OK)
        status = loops_prepare(preprocessed.bytes, loops, &found);
    kernel->runs_anywhere = found.runs_anywhere && !library->checked;
    how |= found.any_shared ? BUILD_THREADED : 0;
    cache_key_add(&key, preprocessed.bytes, preprocessed.size);
    cache_key_add(&key, &how, sizeof how);
    if (status == FERRY_OK && !(loaded = find_loaded(library, key)))
        status = build(library, preprocessed, key, origin, how, &loaded);
    if (status == FERRY_OK)
        status = signature_find(preprocessed.bytes, origin, options->name, &kernel->name,
                                &kernel->signature);
    free(preprocessed.bytes);
    if (status == FERRY_OK)
        status = find_entry(library, loaded, origin, kernel);
    if (how == BUILD_CHECKED)
        kernel->set_threads = CHECKED_KERNEL;
    return status;
}

ferry_status library_load(struct library *library, const ferry_kernel_options *options,
                          ferry_kernel *kernel)
{
    if (source_is(options, SHARED_OBJECT))
        return load_shared(library, options, kernel);
    if (source_is(options, "*.@(cl|cu|ptx|cubin)"))
        return fail(FERRY_UNSUPPORTED, "%s is for a GPU; %s takes a .c file or a .so",
                    options->path, kernel->device->memory.name);
    struct source source;
    ferry_status status = source_read(options, &source);
    if (status == FERRY_OK)
        status = load_text(library, source.text, source.origin, options, kernel);
    free(source.file.bytes);
    return status;
}

static bool has_kernels(const struct loaded *loaded, const ferry_device *device)
{
    const ferry_kernel *kernel;
    SLIST_FOREACH(kernel, &device->kernels, link)
        if (kernel->module == loaded)
            break;
    return kernel;
}

ferry_status library_reload(struct library *library, ferry_device *device)
{
    ferry_status status = FERRY_OK;
    struct loaded *loaded, **place = &SLIST_FIRST(&library->modules);
    while (status == FERRY_OK && (loaded = *place)) {
        status = open_loaded(library, loaded);
        if (status == FERRY_UNAVAILABLE && !has_kernels(loaded, device)) { /* its load failed */
            *place = SLIST_NEXT(loaded, link);
            loaded_free(loaded);
            status = FERRY_OK;
        } else {
            place = &SLIST_NEXT(loaded, link);
        }
    }
    ferry_kernel *kernel;
    SLIST_FOREACH(kernel, &device->kernels, link) {
        const struct loaded *module = kernel->module;
        kernel->set_threads = 0;
        if (status == FERRY_OK)
            status =
                find_entry(library, module, module->path ? module->path : kernel->name, kernel);
    }
    return status;
}

void library_release(struct library *library, void (*close)(uint64_t module, int fd))
{
    for (struct loaded *loaded = SLIST_FIRST(&library->modules), *next; loaded; loaded = next) {
        next = SLIST_NEXT(loaded, link);
        if (close)
            close(loaded->module, loaded->fd);
        loaded_free(loaded);
    }
}
