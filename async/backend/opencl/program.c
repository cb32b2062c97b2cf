/* From a path or a text to a kernel. A text is built once for each device: first as it is, and, if
 * its kernels need entry points or probes, again with those. */
#include "async/backend/opencl/kernel.h"
#include "async/backend/opencl/source.h"
#include "async/os/signal_guard.h"
#include "pool/base/error.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#define MAX_LOG (64 * KIB)

/* A kernel keeps its cl_program. */
struct program {
    char *text;
    char *names; /* of the routines, one after another */
    struct routine *routines;
    size_t count;
    size_t users; /* the loads that have not been undone */
    SLIST_ENTRY(program) link;
};

ferry_status opencl_kernel_create(struct opencl *self, cl_program program, cl_kernel *kernel,
                                  const char *format, ...)
{
    char *name;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&name, format, arguments);
    va_end(arguments);
    *kernel = NULL;
    if (length < 0)
        return fail_heap();
    cl_int code;
    *kernel = CL(self->unit, CreateKernel, program, name, &code);
    free(name);
    return opencl_check(code, "create the kernel");
}

static ferry_status fail_with_log(struct opencl *self, cl_program built, const char *text,
                                  const char *origin)
{
    size_t size = 0;
    CL(self->unit, GetProgramBuildInfo, built, self->unit->id, CL_PROGRAM_BUILD_LOG, 0, NULL,
       &size);
    char *log = calloc(size + 1, 1);
    if (!log)
        return fail_heap();
    CL(self->unit, GetProgramBuildInfo, built, self->unit->id, CL_PROGRAM_BUILD_LOG, size, log,
       NULL);
    size_t length = min_size(strlen(log), MAX_LOG);
    while (length > 0 && log[length - 1] == '\n')
        length--;
    log[length] = '\0';

    char *located = opencl_text_locate(text, log);
    error_set(FERRY_BUILD_FAILED, "cannot build %s:\n%s", origin, located ? located : log);
    free(located);
    free(log);
    return FERRY_BUILD_FAILED;
}

/* Release `*built` unless it is NULL, even after a failure. */
static ferry_status build(struct opencl *self, const char *text, const char *additions,
                          const char *origin, cl_program *built)
{
    const char *parts[] = {text, "#line 1 \"<added by ferry>\"\n", additions};
    cl_int code;
    *built = CL(self->unit, CreateProgramWithSource, self->context, additions ? 3 : 1, parts, NULL,
                &code);
    /* -w, as some compilers count their warnings on stderr. */
    if (code == CL_SUCCESS)
        code = CL(self->unit, BuildProgram, *built, 1, &self->unit->id, "-cl-kernel-arg-info -w",
                  NULL, NULL);
    if (code == CL_BUILD_PROGRAM_FAILURE)
        return fail_with_log(self, *built, text, origin);
    ferry_status status = opencl_check(code, "compile");
    return status == FERRY_OK ? status : fail(status, "%s: %s", origin, ferry_error());
}

/* A kernel that cannot be used does not stand in the way of the others of its file. A shortage
 * may pass, so it fails the build, which is then not kept. */
static ferry_status note_refusal(struct routine *routine, ferry_status status)
{
    if (status == FERRY_NO_MEMORY)
        return status;
    routine->refusal_status = status;
    return status == FERRY_OK || (routine->refusal = strdup(ferry_error())) ? FERRY_OK
                                                                            : fail_heap();
}

#define GROUP_INFO(question, value)                                                                \
    CL(self->unit, GetKernelWorkGroupInfo, routine->kernel, self->unit->id, question,              \
       sizeof(value), &(value), NULL)

static void read_limits(struct opencl *self, struct routine *routine)
{
    routine->most_threads = 1;
    GROUP_INFO(CL_KERNEL_WORK_GROUP_SIZE, routine->most_threads);
    GROUP_INFO(CL_KERNEL_COMPILE_WORK_GROUP_SIZE, routine->required);
    GROUP_INFO(CL_KERNEL_LOCAL_MEM_SIZE, routine->own_local_bytes);
}

static ferry_status read_routines(struct opencl *self, struct program *program, cl_program built,
                                  bool portable)
{
    size_t count = 0, size = 0;
    CL(self->unit, GetProgramInfo, built, CL_PROGRAM_NUM_KERNELS, sizeof count, &count, NULL);
    if (count == 0)
        return FERRY_OK;
    CL(self->unit, GetProgramInfo, built, CL_PROGRAM_KERNEL_NAMES, 0, NULL, &size);
    if (!(program->names = calloc(size + 1, 1)) ||
        !(program->routines = calloc(count, sizeof *program->routines)))
        return fail_heap();
    ferry_status status = opencl_check(
        CL(self->unit, GetProgramInfo, built, CL_PROGRAM_KERNEL_NAMES, size, program->names, NULL),
        "list a program's kernels");

    for (char *rest = program->names; status == FERRY_OK && rest && program->count < count;) {
        struct routine *routine = &program->routines[program->count++];
        routine->name = strsep(&rest, ";");
        routine->portable = portable;
        status = opencl_kernel_create(self, built, &routine->kernel, "%s", routine->name);
        if (status == FERRY_OK) {
            read_limits(self, routine);
            status = routine_read_parameters(self, routine);
        }
        status = note_refusal(routine, status);
    }
    return status;
}

/* The text of the second build. free() both parts, even after a failure. */
static ferry_status write_additions(struct opencl *self, struct program *program, char **text,
                                    char **additions)
{
    size_t size;
    FILE *out = (*text = strdup(program->text)) ? open_memstream(additions, &size) : NULL;
    if (!out)
        return fail_heap();
    ferry_status status = FERRY_OK;
    for (size_t i = 0; i < program->count && status == FERRY_OK; i++) {
        struct routine *routine = &program->routines[i];
        if (routine->refusal)
            continue;
        routine_write_probes(routine, out);
        if (routine_needs_entry(self, routine))
            status = note_refusal(routine, routine_add_entry(routine, text, out));
    }
    bool written = !ferror(out);
    return fclose(out) == 0 && written ? status : fail_heap();
}

static ferry_status read_additions(struct opencl *self, struct routine *routine, cl_program built)
{
    if (routine->refusal)
        return FERRY_OK;
    routine_read_probes(self, routine, built);
    if (!routine_needs_entry(self, routine))
        return FERRY_OK;
    ferry_status status = routine_take_entry(self, routine, built);
    if (status == FERRY_OK)
        read_limits(self, routine);
    return note_refusal(routine, status);
}

static ferry_status build_program(struct opencl *self, struct program *program, const char *origin,
                                  bool portable)
{
    cl_program first, second = NULL;
    char *text = NULL, *additions = NULL;
    ferry_status status = build(self, program->text, NULL, origin, &first);
    if (status == FERRY_OK)
        status = read_routines(self, program, first, portable);
    if (status == FERRY_OK)
        status = write_additions(self, program, &text, &additions);
    if (status == FERRY_OK && (*additions || strcmp(text, program->text) != 0))
        status = build(self, text, additions, origin, &second);
    for (size_t i = 0; status == FERRY_OK && second && i < program->count; i++)
        status = read_additions(self, &program->routines[i], second);

    if (second)
        CL(self->unit, ReleaseProgram, second);
    free(additions);
    free(text);
    if (first)
        CL(self->unit, ReleaseProgram, first);
    return status;
}

static void program_free(struct opencl *self, struct program *program)
{
    for (size_t i = 0; i < program->count; i++) {
        struct routine *routine = &program->routines[i];
        if (routine->kernel)
            CL(self->unit, ReleaseKernel, routine->kernel);
        for (size_t j = 0; j < routine->signature.count; j++) {
            free(routine->parameters[j].name);
            free(routine->parameters[j].type_name);
        }
        free(routine->parameters);
        free(routine->refusal);
    }
    free(program->routines);
    free(program->names);
    free(program->text);
    free(program);
}

/* Takes over `text`. */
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

static const char *name_as_written(const struct routine *routine)
{
    return routine->name + (strncmp(routine->name, RENAMED, strlen(RENAMED)) ? 0 : strlen(RENAMED));
}

static ferry_status find_routine(struct program *program, const char *origin, const char *name,
                                 ferry_kernel *kernel)
{
    if (!name && program->count == 0)
        return fail(FERRY_UNAVAILABLE, "%s has no function marked FERRY_KERNEL or __kernel",
                    origin);
    if (!name && program->count > 1)
        return fail(FERRY_INVALID, "%s has several kernels, such as %s and %s; name one", origin,
                    name_as_written(&program->routines[0]), name_as_written(&program->routines[1]));
    for (size_t i = 0; i < program->count; i++) {
        struct routine *routine = &program->routines[i];
        if (name && strcmp(name_as_written(routine), name) != 0)
            continue;
        if (routine->refusal)
            return fail(routine->refusal_status, "cannot load %s of %s: %s",
                        name_as_written(routine), origin, routine->refusal);
        if (!(kernel->name = strdup(name_as_written(routine))))
            return fail_heap();
        kernel->entry = (uintptr_t)routine;
        kernel->signature = routine->signature;
        kernel->module = program;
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

    /* <ferry/kernel/opencl.h> looks at the first two. Oclgrind cannot run what LLVM leaves of a
     * restricted pointer when it inlines a kernel into its entry point. */
    bool portable = !source_is(options, "*.cl");
    char prelude[128];
    snprintf(prelude, sizeof prelude, "%s%s%s", portable ? "#define FERRY_FROM_C_\n" : "",
             portable && self->is_cpu ? "#define FERRY_ON_CPU_\n" : "",
             self->unit->is_oclgrind
                 ? "#define restrict\n#define __restrict\n#define __restrict__\n"
                 : "");
    struct source source;
    struct program *program;
    char *text = NULL;
    ferry_status status = source_read(options, &source);
    if (status == FERRY_OK)
        status = opencl_text_gather(options, &source, prelude, &text);
    free(source.file.bytes);
    if (status != FERRY_OK) {
        free(text);
        return status;
    }
    status = find_program(self, text, source.origin, portable, &program);
    return status == FERRY_OK ? find_routine(program, source.origin, options->name, kernel)
                              : status;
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
