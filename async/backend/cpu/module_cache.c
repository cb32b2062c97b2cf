/* From a path or a text to a function on the device.
 *
 * The kernels of one module share its statics. A module is known by its file's real path, its
 * contents, the defines and the instance. For a source file the code that was built counts too, so
 * a change to a header or a library gives a new module, and a change that has no effect does not.
 */
#include "async/backend/cpu/module_cache.h"

#include "async/backend/cpu/dl_module.h"
#include "async/backend/cpu/object.h"
#include "async/backend/cpu/ring.h"
#include "async/compile/source.h"
#include "async/core/device.h"
#include "async/os/install_dir.h"
#include "async/os/system.h"
#include "async/profile/profiler.h"
#include "pool/base/error.h"
#include "pool/base/sanitizer.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_COPIED (1024 * MIB)

/* ---- Modules ---- */

static void loaded_clear(struct loaded *loaded)
{
    free(loaded->path);
    free(loaded->file.records.items);
    free(loaded->product.entry.bytes);
}

/* Valgrind reads a module's symbols as it is loaded, and only from a file that has a name. */
static bool open_named(struct library *library, struct loaded *loaded, struct blob object)
{
    char path[] = "/tmp/ferry-kernel-XXXXXX";
    int made = mkostemp(path, O_CLOEXEC);
    if (made < 0)
        return false;
    int fd = fd_lift(made);
    bool opened =
        fd >= 0 && blob_write(fd, object) && library->open(library, loaded, &fd) == FERRY_OK;
    fd_close(&fd);
    unlink(path);
    return opened;
}

static ferry_status open_bytes(struct library *library, struct loaded *loaded, struct blob object)
{
    if (sanitizer_emulates_cpu() && open_named(library, loaded, object))
        return FERRY_OK;
    int fd = blob_as_fd("ferry-kernel", object);
    ferry_status status = fd >= 0 ? library->open(library, loaded, &fd)
                                  : fail(FERRY_IO, "cannot make a file in memory: %m");
    fd_close(&fd);
    return status;
}

static ferry_status open_file(struct library *library, struct loaded *loaded)
{
    if (!loaded->path)
        return open_bytes(library, loaded, loaded->product.object);
    if (!loaded->is_copy)
        return library->open(library, loaded, &(int){-1});
    struct blob copy;
    ferry_status status;
    if (blob_read_file(AT_FDCWD, loaded->path, MAX_COPIED, &copy)) {
        object_weaken_unique_symbols(copy);
        status = open_bytes(library, loaded, copy);
    } else {
        status = fail(FERRY_UNAVAILABLE, "cannot read %s: %m", loaded->path);
    }
    free(copy.bytes);
    return status;
}

/* `origin` names the kernel's file in the error message. */
static ferry_status open_loaded(struct library *library, struct loaded *loaded, const char *origin)
{
    ferry_status status = open_file(library, loaded);
    return status == FERRY_OK ? status : fail(status, "cannot load %s: %s", origin, ferry_error());
}

/* Takes over what `wanted` owns, even if it fails. */
static ferry_status add_loaded(struct library *library, struct loaded *wanted, const char *origin,
                               struct loaded **result)
{
    struct loaded *loaded = malloc(sizeof *loaded);
    ferry_status status = loaded ? open_loaded(library, wanted, origin) : fail_heap();
    if (status != FERRY_OK) {
        loaded_clear(wanted);
        free(loaded);
        return status;
    }
    *loaded = *wanted;
    struct loaded **end = &SLIST_FIRST(&library->modules);
    while (*end)
        end = &SLIST_NEXT(*end, link);
    *end = *result = loaded;
    return FERRY_OK;
}

static void remove_loaded(struct library *library, struct loaded *loaded)
{
    SLIST_REMOVE(&library->modules, loaded, loaded, link);
    loaded_clear(loaded);
    free(loaded);
}

/* Whether a shared object was loaded from its path, and that still leads to the same inode. */
static bool maps_present_file(const struct loaded *loaded)
{
    struct stat file;
    return loaded->path && !loaded->is_copy && stat(loaded->path, &file) == 0 &&
           file.st_dev == loaded->device && file.st_ino == loaded->inode;
}

ferry_status library_unload(struct library *library, const ferry_kernel *kernel)
{
    struct loaded *loaded = kernel->module;
    if (--loaded->users > 0)
        return FERRY_OK;
    /* The destructors of a file that was overwritten in place would crash. */
    if (maps_present_file(loaded) && !inputs_are_unchanged(inputs_records(&loaded->file)))
        loaded->is_permanent = true;
    if (loaded->is_permanent)
        return FERRY_OK;
    ferry_status status = library->close(library, loaded->module);
    remove_loaded(library, loaded);
    return status;
}

static ferry_status find_entry(struct library *library, const char *origin, ferry_kernel *kernel)
{
    const struct loaded *loaded = kernel->module;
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

/* Makes the kernel a user of the module. A failure closes a module that has no other. */
static ferry_status take_kernel(struct library *library, struct loaded *loaded, const char *origin,
                                ferry_kernel *kernel)
{
    loaded->users++;
    kernel->module = loaded;
    kernel->has_statics = loaded->has_statics;
    ferry_status status = find_entry(library, origin, kernel);
    ferry_status closed = status == FERRY_OK ? FERRY_OK : library_unload(library, kernel);
    return closed == FERRY_OK ? status : closed;
}

/* ---- Shared objects ---- */

/* A private copy has its own statics, can be unloaded, and survives a write to the file. So only
 * these are loaded from their paths: a file that finds its libraries through $ORIGIN, one that the
 * application has loaded too, and one that is too large to copy. */
static bool needs_its_path(const struct library *library, const char *path, struct blob object)
{
    return object.size > MAX_COPIED || (library->in_application && module_is_loaded(path)) ||
           (object.size > 0 &&
            (memmem(object.bytes, object.size, "$ORIGIN", strlen("$ORIGIN")) ||
             memmem(object.bytes, object.size, "${ORIGIN}", strlen("${ORIGIN}"))));
}

static void examine_object(const struct library *library, struct loaded *wanted, struct blob object)
{
    wanted->is_copy = wanted->is_copy || !needs_its_path(library, wanted->path, object);
    wanted->is_permanent = !wanted->is_copy && object_has_unique_symbols(object);
    wanted->has_statics = object_has_statics(object);
}

/* Notes what is at the path now. */
static ferry_status examine_shared(const struct library *library, struct loaded *wanted)
{
    const char *path = wanted->path;
    struct stat file;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 || fstat(fd, &file) != 0) {
        fd_close(&fd);
        return fail(FERRY_UNAVAILABLE, "cannot open %s: %m", path);
    }
    wanted->device = file.st_dev;
    wanted->inode = file.st_ino;
    size_t size = (size_t)file.st_size;
    char *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    examine_object(library, wanted, (struct blob){bytes, bytes == MAP_FAILED ? 0 : size});
    if (bytes != MAP_FAILED)
        munmap(bytes, size);
    fd_close(&fd);

    struct inputs now = {0};
    bool is_regular = inputs_add(&now, path);
    if (!is_regular || now.incomplete) {
        free(now.records.items);
        return is_regular
                   ? fail_heap()
                   : fail(FERRY_UNAVAILABLE, "cannot open %s: it is not a regular file", path);
    }
    free(wanted->file.records.items);
    wanted->file = now;
    return FERRY_OK;
}

/* Whether the loader would give a file code or variables of an earlier load from its path. It takes
 * a file that was overwritten in place for the one that it has already. */
static bool meets_earlier_load(const struct library *library, const char *path)
{
    const struct loaded *loaded;
    SLIST_FOREACH(loaded, &library->modules, link)
        if (loaded->path && strcmp(loaded->path, path) == 0 &&
            (loaded->is_permanent || maps_present_file(loaded)))
            return true;
    return false;
}

static ferry_status find_shared(struct library *library, const char *path, uint64_t instance,
                                struct loaded **loaded)
{
    struct loaded wanted = {0};
    cache_key_add(&wanted.identity, path, strlen(path));
    cache_key_add(&wanted.identity, &instance, sizeof instance);
    SLIST_FOREACH(*loaded, &library->modules, link)
        if (cache_keys_equal((*loaded)->identity, wanted.identity) && (*loaded)->users > 0 &&
            inputs_are_unchanged(inputs_records(&(*loaded)->file)))
            return FERRY_OK;

    wanted.is_copy = instance > 0 || meets_earlier_load(library, path);
    ferry_status status =
        (wanted.path = strdup(path)) ? examine_shared(library, &wanted) : fail_heap();
    if (status != FERRY_OK) {
        loaded_clear(&wanted);
        return status;
    }
    return add_loaded(library, &wanted, path, loaded);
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

    struct loaded *loaded;
    ferry_status status = find_shared(library, path.text, options->instance, &loaded);
    return status == FERRY_OK ? take_kernel(library, loaded, options->path, kernel) : status;
}

/* ---- Source files ---- */

/* A file that is loaded needs no build, even if the cache was deleted or cannot be used. */
static const struct product *find_current(const struct library *library, struct cache_key key)
{
    const struct loaded *loaded;
    SLIST_FOREACH(loaded, &library->modules, link)
        if (product_is_current(&loaded->product, key))
            return &loaded->product;
    return NULL;
}

/* Takes over `product`, even if it fails. */
static ferry_status find_built(struct library *library, const struct recipe *recipe,
                               struct product product, struct loaded **loaded)
{
    struct loaded wanted = {.product = product};
    recipe_add_source(recipe, &wanted.identity);
    cache_key_add(&wanted.identity, &recipe->options->instance, sizeof recipe->options->instance);
    object_add_to_key(product.object, &wanted.identity);
    SLIST_FOREACH(*loaded, &library->modules, link)
        if (cache_keys_equal((*loaded)->identity, wanted.identity)) {
            free((*loaded)->product.entry.bytes);
            (*loaded)->product = product; /* the same code, with the newer inputs */
            return FERRY_OK;
        }
    wanted.has_statics = object_has_statics(product.object);
    return add_loaded(library, &wanted, recipe->origin, loaded);
}

static enum build choose_build(const struct library *library, const ferry_device *device)
{
    if (library->checked)
        return BUILD_CHECKED;
    bool sanitized = device->pool->check == CHECK_HEAP && sanitizer_accepts_modules();
    return sanitized ? BUILD_SANITIZED : BUILD_PLAIN;
}

static ferry_status load_text(struct library *library, const struct source *source,
                              const ferry_kernel_options *options, ferry_kernel *kernel)
{
    ferry_device *device = kernel->device;
    struct path real;
    struct recipe recipe = {source->text, source->origin,
                            options->path ? realpath(options->path, real.text) : NULL, options,
                            choose_build(library, device)};
    struct loop_options loops = {.may_share = device->cores > 1,
                                 .explain = profiler_reports(device->profiler)};
    struct loop_findings found = {0};
    struct product product;
    ferry_status status = product_get(
        &recipe, loops, find_current(library, product_key(&recipe, loops)), &product, &found);
    if (status == FERRY_OK)
        status = signature_find(product.text.bytes, source->origin, options->name, &kernel->name,
                                &kernel->signature);
    if (status != FERRY_OK) {
        free(product.entry.bytes);
        return status;
    }
    kernel->runs_anywhere = found.runs_anywhere && !library->checked;
    if (library->checked)
        kernel->set_threads = CHECKED_KERNEL;

    struct loaded *loaded;
    status = find_built(library, &recipe, product, &loaded);
    return status == FERRY_OK ? take_kernel(library, loaded, source->origin, kernel) : status;
}

/* ---- The device's calls ---- */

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
        status = load_text(library, &source, options, kernel);
    free(source.file.bytes);
    return status;
}

ferry_status library_reload(struct library *library, ferry_device *device)
{
    ferry_status status = FERRY_OK;
    for (struct loaded *loaded = SLIST_FIRST(&library->modules), *next; loaded; loaded = next) {
        next = SLIST_NEXT(loaded, link);
        if (loaded->users == 0) { /* it was permanent only in the old process */
            remove_loaded(library, loaded);
            continue;
        }
        if (status == FERRY_OK && loaded->path)
            status = examine_shared(library, loaded);
        if (status == FERRY_OK)
            status = open_loaded(library, loaded, loaded->path ? loaded->path : "a kernel");
    }
    ferry_kernel *kernel;
    SLIST_FOREACH(kernel, &device->kernels, link) {
        const struct loaded *module = kernel->module;
        kernel->set_threads = 0;
        if (status == FERRY_OK)
            status = find_entry(library, module->path ? module->path : kernel->name, kernel);
    }
    return status;
}

void library_release(struct library *library, void (*close)(uint64_t module))
{
    for (struct loaded *loaded = SLIST_FIRST(&library->modules), *next; loaded; loaded = next) {
        next = SLIST_NEXT(loaded, link);
        if (close)
            close(loaded->module);
        loaded_clear(loaded);
        free(loaded);
    }
}
