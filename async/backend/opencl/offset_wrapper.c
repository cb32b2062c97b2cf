/* Entry points that give a kernel pointers at any offset of a cl_mem. A sub-buffer could start
 * only at a multiple of the device's base alignment. */
#include "async/backend/opencl/kernel.h"

#include "pool/base/error.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define ENTRY "ferry_entry_%s"

bool routine_needs_entry(const struct opencl *self, const struct routine *routine)
{
    return !self->svm && memchr(routine->signature.types, TYPE_POINTER, routine->signature.count);
}

static void write_offsets(const struct routine *routine, FILE *out)
{
    for (size_t i = 0; i < routine->signature.count; i++)
        if (routine->signature.types[i] == TYPE_POINTER)
            fprintf(out, ", unsigned long ferry_offset_%zu", i);
}

/* ---- An entry point that calls the kernel ---- */

static void write_caller(const struct routine *routine, FILE *out)
{
    const struct signature *signature = &routine->signature;
    fputs("__kernel ", out);
    if (routine->required[0] > 0)
        fprintf(out, "__attribute__((reqd_work_group_size(%zu, %zu, %zu))) ", routine->required[0],
                routine->required[1], routine->required[2]);
    fprintf(out, "void " ENTRY "(", routine->name);
    for (size_t i = 0; i < signature->count; i++)
        fprintf(out, "%s%s ferry_%zu", i > 0 ? ", " : "",
                signature->types[i] == TYPE_POINTER ? "__global char *"
                                                    : routine->parameters[i].type_name,
                i);
    fputs(routine->takes_local ? ", __local long16 *ferry_local" : "", out);
    write_offsets(routine, out);

    fprintf(out, ")\n{\n    %s(", routine->name);
    for (size_t i = 0; i < signature->count; i++) {
        fputs(i > 0 ? ", " : "", out);
        if (signature->types[i] == TYPE_POINTER)
            fprintf(out, "(__global void *)(ferry_%zu + ferry_offset_%zu)", i, i);
        else
            fprintf(out, "ferry_%zu", i);
    }
    fputs(routine->takes_local ? ", (__local void *)ferry_local);\n}\n" : ");\n}\n", out);
}

/* ---- A kernel that becomes its own entry point ---- */

/* Comments and continued lines count as space. */
static const char *skip_space(const char *at)
{
    for (const char *end;;) {
        at += strspn(at, " \t\r\n\f\v\\");
        if (strncmp(at, "//", 2) == 0)
            at += strcspn(at, "\n");
        else if (strncmp(at, "/*", 2) == 0 && (end = strstr(at + 2, "*/")))
            at = end + 2;
        else
            return at;
    }
}

/* The parenthesis that closes the one which comes next, or NULL. */
static const char *find_closing(const char *at)
{
    if (*(at = skip_space(at)) != '(')
        return NULL;
    for (int depth = 0; *at; at = skip_space(at + 1))
        if ((depth += (*at == '(') - (*at == ')')) == 0)
            return at;
    return NULL;
}

/* The brace that opens a body after these parameters, or NULL. */
static const char *find_body(const char *closing)
{
    static const char attribute[] = "__attribute__";
    while (closing && strncmp(closing = skip_space(closing + 1), attribute, strlen(attribute)) == 0)
        closing = find_closing(closing + strlen(attribute));
    return closing && *closing == '{' ? closing : NULL;
}

/* Keeps every line where it is. False if the text has no definition that a macro did not make. */
static bool write_rewritten(const struct routine *routine, const char *text, FILE *out)
{
    const char *written = text;
    for (const char *name = text; (name = strstr(name, routine->name)); name++) {
        const char *after = name + strlen(routine->name);
        const char *closing = find_closing(after), *body = find_body(closing);
        if (!body || name <= written || isalnum((unsigned char)name[-1]) || name[-1] == '_')
            continue;
        fprintf(out, "%.*s" ENTRY "%.*s", (int)(name - written), written, routine->name,
                (int)(closing - after), after);
        write_offsets(routine, out);
        fprintf(out, "%.*s", (int)(body + 1 - closing), closing);
        for (size_t i = 0; i < routine->signature.count; i++)
            if (routine->signature.types[i] == TYPE_POINTER) /* the cast, as it may be const */
                fprintf(out, " *(__global char **)&%s += ferry_offset_%zu;",
                        routine->parameters[i].name, i);
        written = body + 1;
    }
    fputs(written, out);
    return written != text;
}

ferry_status routine_add_entry(const struct routine *routine, char **text, FILE *additions)
{
    /* OpenCL leaves open what becomes of the __local variables of a kernel that another calls,
     * and Oclgrind loses them. Some drivers count a byte for a kernel that has none. */
    if (routine->own_local_bytes <= 1) {
        write_caller(routine, additions);
        return FERRY_OK;
    }
    char *rewritten;
    size_t size;
    FILE *out = open_memstream(&rewritten, &size);
    if (!out)
        return fail_heap();
    bool found = write_rewritten(routine, *text, out), written = !ferror(out);
    if (fclose(out) != 0 || !written) {
        free(rewritten);
        return fail_heap();
    }
    free(*text);
    *text = rewritten;
    return found ? FERRY_OK
                 : fail(FERRY_UNSUPPORTED,
                        "it has __local variables, so without SVM ferry must edit its head to pass "
                        "offsets, and cannot find that; write its name, parentheses and opening "
                        "brace without macros");
}

ferry_status routine_take_entry(struct opencl *self, struct routine *routine, cl_program program)
{
    CL(self->unit, ReleaseKernel, routine->kernel);
    return opencl_kernel_create(self, program, &routine->kernel, ENTRY, routine->name);
}
