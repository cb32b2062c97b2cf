/* Loads kernels from a file or from source text. A file is loaded once, so its kernels share its
 * static variables. */
#include "async/backend/cuda/module.h"
#include "async/compile/inline_includes.h"
#include "pool/base/error.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#define MAX_BINARY (1024 * MIB)

static struct path real_path(const char *path)
{
    struct path real;
    if (!realpath(path, real.text)) /* a pipe has no real path */
        real = (struct path){UNNAMED_SOURCE};
    return real;
}

/* Whether NVRTC may read user headers that are not inlined in the text, because an option or a
 * macro names them. Such a source is rebuilt at each load, and its compiled code becomes part of
 * its key. */
static bool may_include_more(const struct cuda_source *source)
{
    const char *flags = secure_getenv(NVRTC_FLAGS_VARIABLE);
    if (flags && (strstr(flags, "-I") || strstr(flags, "-include")))
        return true;
    for (const char *line = source->text; line; line = strchr(line + 1, '\n')) {
        const char *at = line + strspn(line, " \t\n");
        if (*at != '#')
            continue;
        at += 1 + strspn(at + 1, " \t");
        if (strncmp(at, "include", strlen("include")) != 0)
            continue;
        at += strlen("include");
        if (!strchr("<\"", at[strspn(at, " \t")]))
            return true;
    }
    return false;
}

static ferry_status build(struct gpu *gpu, struct cache_key key, const struct cuda_source *source,
                          struct cuda_module **module)
{
    int version = 0;
    const struct nvrtc *nvrtc;
    ferry_status status = cuda_check(cu.cuDriverGetVersion(&version), "ask the driver's version");
    if (status != FERRY_OK || (status = nvrtc_get(version, &nvrtc)) != FERRY_OK)
        return fail(status, "cannot build %s: %s", source->origin, ferry_error());

    struct cuda_code code;
    status = cuda_compile(nvrtc, source, gpu->limits.architecture, &code);
    if (status == FERRY_OK && may_include_more(source))
        cache_key_add(&key, code.ptx.bytes, code.ptx.size);
    if (status == FERRY_OK && !(*module = cuda_module_find(gpu, key)))
        status = cuda_module_add(gpu, key, &code, source->origin, module);
    free(code.ptx.bytes);
    free(code.cubin.bytes);
    return status;
}

static struct cache_key key_of(const struct cuda_source *source)
{
    struct cache_key key = {0};
    const char *flags = secure_getenv(NVRTC_FLAGS_VARIABLE);
    cache_key_add(&key, flags, flags ? strlen(flags) : 0);
    for (size_t i = 0; i < source->define_count; i++)
        cache_key_add(&key, source->defines[i], strlen(source->defines[i]));
    cache_key_add(&key, &source->is_c, sizeof source->is_c);
    cache_key_add(&key, source->text, strlen(source->text));
    return key;
}

/* Inlines the user's headers into the text. The cache key then covers them, and NVRTC never sees a
 * byte order mark or a lone CR, which it cannot read. */
static ferry_status load_source(struct gpu *gpu, const ferry_kernel_options *options,
                                const struct source *read, struct cuda_module **module)
{
    char *text;
    ferry_status status = source_inline_includes(options->path, read, "", NULL, &text);
    if (status == FERRY_OK) {
        struct path file = options->path ? real_path(options->path) : (struct path){UNNAMED_SOURCE};
        struct cuda_source source = {.text = text,
                                     .origin = read->origin,
                                     .file = file.text,
                                     .is_c = !source_is(options, "*.cu"),
                                     .defines = options->defines,
                                     .define_count = options->define_count};
        struct cache_key key = key_of(&source);
        cache_key_add(&key, &options->instance, sizeof options->instance);
        if (!(*module = cuda_module_find(gpu, key)))
            status = build(gpu, key, &source, module);
    }
    free(text);
    return status;
}

/* Loads code that is already compiled. `code` holds either PTX or a cubin. */
static ferry_status load_code(struct gpu *gpu, const ferry_kernel_options *options,
                              struct cuda_code code, struct cuda_module **module)
{
    if (options->define_count > 0)
        return fail(FERRY_INVALID, "%s is built already, and takes no defines", options->path);
    struct path file = real_path(options->path);
    struct blob image = code.ptx.bytes ? code.ptx : code.cubin;
    struct cache_key key = {0};
    cache_key_add(&key, file.text, strlen(file.text));
    cache_key_add(&key, image.bytes, image.size);
    cache_key_add(&key, &options->instance, sizeof options->instance);
    return (*module = cuda_module_find(gpu, key))
               ? FERRY_OK
               : cuda_module_add(gpu, key, &code, options->path, module);
}

static ferry_status load_binary(struct gpu *gpu, const ferry_kernel_options *options,
                                struct cuda_module **module)
{
    struct cuda_code code = {0};
    ferry_status status = blob_read_file(AT_FDCWD, options->path, MAX_BINARY, &code.cubin)
                              ? load_code(gpu, options, code, module)
                              : fail(FERRY_UNAVAILABLE, "cannot read %s: %m", options->path);
    free(code.cubin.bytes);
    return status;
}

static ferry_status load_text(struct gpu *gpu, const ferry_kernel_options *options,
                              struct cuda_module **module)
{
    struct source read;
    ferry_status status = source_read(options, &read);
    if (status == FERRY_OK && source_is(options, "*.ptx"))
        status =
            load_code(gpu, options,
                      (struct cuda_code){.ptx = {(char *)read.text, strlen(read.text)}}, module);
    else if (status == FERRY_OK)
        status = load_source(gpu, options, &read, module);
    free(read.file.bytes);
    return status;
}

ferry_status cuda_load(ferry_device *device, const ferry_kernel_options *options,
                       ferry_kernel *kernel)
{
    struct gpu *gpu = gpu_of_device(device);
    if (source_is(options, SHARED_OBJECT) || source_is(options, "*.cl"))
        return fail(FERRY_UNSUPPORTED,
                    "%s is for another device; %s takes a .c, .cu, .ptx or .cubin file",
                    options->path, gpu->accelerator.name);
    struct cuda_module *module;
    ferry_status status = source_is(options, "*.cubin") ? load_binary(gpu, options, &module)
                                                        : load_text(gpu, options, &module);
    if (status != FERRY_OK)
        return status;
    return cuda_module_kernel(gpu, module, options->path ? options->path : UNNAMED_SOURCE,
                              options->name, kernel);
}

ferry_status cuda_unload(ferry_device *device, const ferry_kernel *kernel)
{
    cuda_module_release(gpu_of_device(device), kernel->module);
    return FERRY_OK;
}
