/* Loads kernels from a file or from source text. Each distinct source is built once per device, in
 * up to two passes: first as it is, and again if its kernels need offset wrappers or type
 * probes. */
#include "async/backend/opencl/kernel.h"
#include "async/backend/opencl/source.h"
#include "async/os/signal_guard.h"
#include "pool/base/error.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#define MAX_LOG (64 * KIB)

/* A built source and its kernels. The cl_program is not stored, because each cl_kernel keeps it
 * alive. */
struct program {
    char *text;
    char *names; /* the kernels' names, one after another */
    struct opencl_kernel *kernels;
    size_t count;
    size_t users; /* the loads that have not been undone */
    SLIST_ENTRY(program) link;
};

ferry_status opencl_create_cl_kernel(struct opencl *self, cl_program program, cl_kernel *handle,
                                     const char *format, ...)
{
    char *name;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&name, format, arguments);
    va_end(arguments);
    *handle = NULL;
    if (length < 0)
        return fail_heap();
    cl_int code;
    *handle = CL(self->icd, CreateKernel, program, name, &code);
    free(name);
    return opencl_check(code, "create the kernel");
}

static ferry_status fail_with_log(struct opencl *self, cl_program built, const char *text,
                                  const char *origin)
{
    size_t size = 0;
    CL(self->icd, GetProgramBuildInfo, built, self->icd->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(size + 1, 1);
    if (!log)
        return fail_heap();
    CL(self->icd, GetProgramBuildInfo, built, self->icd->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    size_t length = min_size(strlen(log), MAX_LOG);
    while (length > 0 && log[length - 1] == '\n')
        length--;
    log[length] = '\0';

    char *located = opencl_source_map_log(text, log);
    error_set(FERRY_BUILD_FAILED, "cannot build %s:\n%s", origin, located ? located : log);
    free(located);
    free(log);
    return FERRY_BUILD_FAILED;
}

/* The caller must release `*built` if it is not NULL, even after a failure. */
static ferry_status build(struct opencl *self, const char *text, const char *additions,
                          const char *origin, cl_program *built)
{
    const char *parts[] = {text, "#line 1 \"<added by ferry>\"\n", additions};
    cl_int code;
    *built = CL(self->icd, CreateProgramWithSource, self->context, additions ? 3 : 1, parts, NULL,
                &code);
    /* Pass -w, because some compilers print a count of their warnings to stderr. */
    if (code == CL_SUCCESS)
        code = CL(self->icd, BuildProgram, *built, 1, &self->icd->id, "-cl-kernel-arg-info -w",
                  NULL, NULL);
    if (code == CL_BUILD_PROGRAM_FAILURE)
        return fail_with_log(self, *built, text, origin);
    ferry_status status = opencl_check(code, "compile");
    return status == FERRY_OK ? status : fail(status, "%s: %s", origin, ferry_error());
}

/* Stores a failure in the kernel and returns FERRY_OK, so that one unusable kernel does not block
 * the others in its file. A lack of memory may be temporary, so that fails the whole build, which
 * is then not cached. */
static ferry_status store_load_error(struct opencl_kernel *kernel, ferry_status status)
{
    if (status == FERRY_NO_MEMORY)
        return status;
    kernel->load_status = status;
    return status == FERRY_OK || (kernel->load_error = strdup(ferry_error())) ? FERRY_OK
                                                                              : fail_heap();
}

#define GROUP_INFO(property, value)                                                                \
    CL(self->icd, GetKernelWorkGroupInfo, kernel->handle, self->icd->id, property, sizeof(value),  \
       &(value), NULL)

static void read_limits(struct opencl *self, struct opencl_kernel *kernel)
{
    kernel->max_threads = 1;
    GROUP_INFO(CL_KERNEL_WORK_GROUP_SIZE, kernel->max_threads);
    GROUP_INFO(CL_KERNEL_COMPILE_WORK_GROUP_SIZE, kernel->required);
    GROUP_INFO(CL_KERNEL_LOCAL_MEM_SIZE, kernel->own_local_bytes);
}

static ferry_status read_kernels(struct opencl *self, struct program *program, cl_program built,
                                 bool portable)
{
    size_t count = 0, size = 0;
    CL(self->icd, GetProgramInfo, built, CL_PROGRAM_NUM_KERNELS, sizeof count, &count, NULL);
    if (count == 0)
        return FERRY_OK;
    CL(self->icd, GetProgramInfo, built, CL_PROGRAM_KERNEL_NAMES, 0, NULL, &size);
    if (!(program->names = calloc(size + 1, 1)) ||
        !(program->kernels = calloc(count, sizeof *program->kernels)))
        return fail_heap();
    ferry_status status = opencl_check(
        CL(self->icd, GetProgramInfo, built, CL_PROGRAM_KERNEL_NAMES, size, program->names, NULL),
        "list a program's kernels");

    for (char *rest = program->names; status == FERRY_OK && rest && program->count < count;) {
        struct opencl_kernel *kernel = &program->kernels[program->count++];
        kernel->name = strsep(&rest, ";");
        kernel->portable = portable;
        status = opencl_create_cl_kernel(self, built, &kernel->handle, "%s", kernel->name);
        if (status == FERRY_OK) {
            read_limits(self, kernel);
            status = opencl_kernel_read_parameters(self, kernel);
        }
        status = store_load_error(kernel, status);
    }
    return status;
}

/* Produces the source of the second build. The caller must free() `*text` and `*additions`, even
 * after a failure. */
static ferry_status write_additions(struct opencl *self, struct program *program, char **text,
                                    char **additions)
{
    size_t size;
    FILE *out = (*text = strdup(program->text)) ? open_memstream(additions, &size) : NULL;
    if (!out)
        return fail_heap();
    ferry_status status = FERRY_OK;
    for (size_t i = 0; i < program->count && status == FERRY_OK; i++) {
        struct opencl_kernel *kernel = &program->kernels[i];
        if (kernel->load_error)
            continue;
        opencl_kernel_write_probes(kernel, out);
        if (offset_wrapper_needed(self, kernel))
            status = store_load_error(kernel, offset_wrapper_write(kernel, text, out));
    }
    bool written = !ferror(out);
    return fclose(out) == 0 && written ? status : fail_heap();
}

static ferry_status read_additions(struct opencl *self, struct opencl_kernel *kernel,
                                   cl_program built)
{
    if (kernel->load_error)
        return FERRY_OK;
    opencl_kernel_read_probes(self, kernel, built);
    if (!offset_wrapper_needed(self, kernel))
        return FERRY_OK;
    ferry_status status = offset_wrapper_use(self, kernel, built);
    if (status == FERRY_OK)
        read_limits(self, kernel);
    return store_load_error(kernel, status);
}

static ferry_status build_program(struct opencl *self, struct program *program, const char *origin,
                                  bool portable)
{
    cl_program first, second = NULL;
    char *text = NULL, *additions = NULL;
    ferry_status status = build(self, program->text, NULL, origin, &first);
    if (status == FERRY_OK)
        status = read_kernels(self, program, first, portable);
    if (status == FERRY_OK)
        status = write_additions(self, program, &text, &additions);
    if (status == FERRY_OK && (*additions || strcmp(text, program->text) != 0))
        status = build(self, text, additions, origin, &second);
    for (size_t i = 0; status == FERRY_OK && second && i < program->count; i++)
        status = read_additions(self, &program->kernels[i], second);

    if (second)
        CL(self->icd, ReleaseProgram, second);
    free(additions);
    free(text);
    if (first)
        CL(self->icd, ReleaseProgram, first);
    return status;
}

static void program_free(struct opencl *self, struct program *program)
{
    for (size_t i = 0; i < program->count; i++) {
        struct opencl_kernel *kernel = &program->kernels[i];
        if (kernel->handle)
            CL(self->icd, ReleaseKernel, kernel->handle);
        for (size_t j = 0; j < kernel->signature.count; j++) {
            free(kernel->parameters[j].name);
            free(kernel->parameters[j].type_name);
        }
        free(kernel->parameters);
        free(kernel->load_error);
    }
    free(program->kernels);
    free(program->names);
    free(program->text);
    free(program);
}

/* Returns the cached program for `text`, or builds it. Takes ownership of `text`. */
static ferry_status find_program(struct opencl *self, char *text, const char *origin, bool portable,
                                 struct program **result)
{
    SLIST_FOREACH(*result, &self->programs, link)
        if (strcmp((*result)->text, text) == 0) {
            free(text);
            return FERRY_OK;
        }
    struct program *program = calloc(1, sizeof *program);
    if (!program) {
        free(text);
        return fail_heap();
    }
    program->text = text;
    struct signal_guard guard;
    signal_guard_begin(&guard);
    ferry_status status = build_program(self, program, origin, portable);
    signal_guard_end(&guard);
    if (status != FERRY_OK) {
        program_free(self, program);
        return status;
    }
    SLIST_INSERT_HEAD(&self->programs, program, link);
    *result = program;
    return FERRY_OK;
}

static const char *name_as_written(const struct opencl_kernel *kernel)
{
    return kernel->name + (strncmp(kernel->name, RENAMED_PREFIX, strlen(RENAMED_PREFIX))
                               ? 0
                               : strlen(RENAMED_PREFIX));
}

static ferry_status find_kernel(struct program *program, const char *origin, const char *name,
                                ferry_kernel *result)
{
    if (!name && program->count == 0)
        return fail(FERRY_UNAVAILABLE, "%s has no function marked FERRY_KERNEL or __kernel",
                    origin);
    if (!name && program->count > 1)
        return fail(FERRY_INVALID, "%s has several kernels, such as %s and %s; name one", origin,
                    name_as_written(&program->kernels[0]), name_as_written(&program->kernels[1]));
    for (size_t i = 0; i < program->count; i++) {
        struct opencl_kernel *kernel = &program->kernels[i];
        if (name && strcmp(name_as_written(kernel), name) != 0)
            continue;
        if (kernel->load_error)
            return fail(kernel->load_status, "cannot load %s of %s: %s", name_as_written(kernel),
                        origin, kernel->load_error);
        if (!(result->name = strdup(name_as_written(kernel))))
            return fail_heap();
        result->entry = (uintptr_t)kernel;
        result->signature = kernel->signature;
        result->module = program;
        program->users++;
        return FERRY_OK;
    }
    return fail(FERRY_UNAVAILABLE, "%s has no kernel called %s", origin, name);
}

ferry_status opencl_load(ferry_device *device, const ferry_kernel_options *options,
                         ferry_kernel *kernel)
{
    struct opencl *self = opencl_of(accelerator_of(device));
    if (source_is(options, SHARED_OBJECT) || source_is(options, "*.@(cu|ptx|cubin)"))
        return fail(FERRY_UNSUPPORTED,
                    "%s is for another kind of device; %s takes a .c or .cl file", options->path,
                    self->accelerator.name);

    /* <ferry/kernel/opencl.h> tests the two FERRY_ macros. `restrict` is defined away for Oclgrind,
     * which cannot run the code that LLVM generates for a restrict pointer when it inlines a kernel
     * into its offset wrapper. */
    bool portable = !source_is(options, "*.cl");
    char prelude[128];
    snprintf(prelude, sizeof prelude, "%s%s%s", portable ? "#define FERRY_FROM_C_\n" : "",
             portable && self->is_cpu ? "#define FERRY_ON_CPU_\n" : "",
             self->icd->is_oclgrind ? "#define restrict\n#define __restrict\n#define __restrict__\n"
                                    : "");
    struct source source;
    struct program *program;
    char *text = NULL;
    ferry_status status = source_read(options, &source);
    if (status == FERRY_OK)
        status = opencl_source_assemble(options, &source, prelude, &text);
    free(source.file.bytes);
    if (status != FERRY_OK) {
        free(text);
        return status;
    }
    status = find_program(self, text, source.origin, portable, &program);
    return status == FERRY_OK ? find_kernel(program, source.origin, options->name, kernel) : status;
}

ferry_status opencl_unload(ferry_device *device, const ferry_kernel *kernel)
{
    struct opencl *self = opencl_of(accelerator_of(device));
    struct program *program = kernel->module;
    if (--program->users == 0) {
        SLIST_REMOVE(&self->programs, program, program, link);
        program_free(self, program);
    }
    return FERRY_OK;
}

void opencl_programs_release(struct opencl *self)
{
    for (struct program *program = SLIST_FIRST(&self->programs), *next; program; program = next) {
        next = SLIST_NEXT(program, link);
        program_free(self, program);
    }
}
