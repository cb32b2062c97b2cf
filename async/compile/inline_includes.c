/* Replaces each #include line by the included file. This is not a preprocessor: a file in a dead
 * branch is included too, and a line whose file is not found is left for the compiler. */
#include "async/compile/inline_includes.h"

#include "pool/base/error.h"

#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define BLANKS " \t"
#define MAX_DEPTH 64

struct file {
    const char *name;   /* for messages */
    const char *folder; /* where its #include "x" looks first */
    const struct file *includer;
    int depth;
    struct stat identity;
    header_finder *find;
};

static ferry_status write_file(FILE *out, const struct file *file, const char *text);

/* Writes a #line directive. The compiler ignores a #line in a dead branch, so write_file() also
 * writes one after the end of every branch. */
static void write_position(FILE *out, const struct file *file, size_t line)
{
    fprintf(out, "#line %zu \"", line);
    for (const char *byte = file->name; *byte; byte++)
        fprintf(out, strchr("\"\\\n\r?", *byte) ? "\\%03o" : "%c", (unsigned char)*byte);
    fputs("\"\n", out);
}

/* Returns the length up to the first newline that is not in a block comment or after a
 * backslash. */
static size_t line_length(const char *line)
{
    enum { CODE, QUOTED, BLOCK_COMMENT, LINE_COMMENT } state = CODE;
    char quote = 0;
    const char *at = line;
    for (; *at && (*at != '\n' || state == BLOCK_COMMENT); at++) {
        if (at[0] == '\\' && at[1] == '\r' && at[2] == '\n') {
            at += 2;
        } else if (at[0] == '\\' && (at[1] == '\n' || (at[1] && state == QUOTED))) {
            at++;
        } else if (state == CODE && at[0] == '/' && (at[1] == '*' || at[1] == '/')) {
            state = *++at == '*' ? BLOCK_COMMENT : LINE_COMMENT;
        } else if (state == BLOCK_COMMENT && at[0] == '*' && at[1] == '/') {
            state = CODE;
            at++;
        } else if (state == CODE && (*at == '"' || *at == '\'')) {
            state = QUOTED;
            quote = *at;
        } else if (state == QUOTED && *at == quote) {
            state = CODE;
        }
    }
    return (size_t)(at - line);
}

static const char *skip_blanks(const char *at)
{
    for (const char *end;; at = end + 2) {
        at += strspn(at, BLANKS);
        if (strncmp(at, "/*", 2) != 0 || !(end = strstr(at + 2, "*/")))
            return at;
    }
}

/* Returns what follows `word` and its blanks, or NULL if `at` is NULL or does not begin with
 * `word`. */
static const char *after(const char *at, const char *word)
{
    return at && strncmp(at, word, strlen(word)) == 0 ? skip_blanks(at + strlen(word)) : NULL;
}

static bool is_file(const struct path *path, struct stat *identity)
{
    return stat(path->text, identity) == 0 && S_ISREG(identity->st_mode);
}

/* Finds the file that an #include names. `operand` begins with the opening quote or bracket. */
static bool find_header(const struct file *includer, const char *operand, struct path *path,
                        struct stat *identity)
{
    char name[1024];
    bool quoted = sscanf(operand, "\"%1023[^\"\n]", name) == 1;
    if (!quoted && sscanf(operand, "<%1023[^>\n]", name) != 1)
        return false;
    snprintf(path->text, sizeof path->text, "%s/%s", *name == '/' ? "" : includer->folder, name);
    if ((quoted || *name == '/') && is_file(path, identity))
        return true;
    return includer->find && includer->find(name, path) && is_file(path, identity);
}

static ferry_status write_header(FILE *out, const struct file *includer, const struct path *path,
                                 const struct stat *identity)
{
    /* A file that includes itself must have an include guard, which would leave nothing of it
     * here. */
    for (const struct file *open = includer; open; open = open->includer)
        if (open->identity.st_dev == identity->st_dev && open->identity.st_ino == identity->st_ino)
            return FERRY_OK;
    if (includer->depth == MAX_DEPTH || (size_t)ftell(out) > MAX_SOURCE)
        return fail(FERRY_BUILD_FAILED,
                    "cannot include %s: a kernel's files may nest %d deep and hold %zu bytes",
                    path->text, MAX_DEPTH, MAX_SOURCE);

    struct path *folder = malloc(sizeof *folder);
    if (!folder)
        return fail_heap();
    *folder = *path;
    struct file file = {path->text, dirname(folder->text), includer, includer->depth + 1,
                        *identity,  includer->find};
    struct source source;
    ferry_status status = source_read(&(ferry_kernel_options){.path = path->text}, &source);
    if (status == FERRY_OK) {
        /* This guard implements the file's #pragma once, if it has one. */
        fprintf(out, "#ifndef FERRY_ONCE_%jx_%jx\n", (uintmax_t)identity->st_dev,
                (uintmax_t)identity->st_ino);
        status = write_file(out, &file, source.text);
        fputs("#endif\n", out);
    }
    free(source.file.bytes);
    free(folder);
    return status;
}

static ferry_status write_file(FILE *out, const struct file *file, const char *text)
{
    size_t number = 1;
    write_position(out, file, number);
    for (const char *line = text; *line;) {
        size_t length = line_length(line);
        for (size_t i = 0; i < length; i++)
            number += line[i] == '\n';
        number++;

        const char *directive = after(skip_blanks(line), "#");
        const char *operand = after(directive, "include");
        struct path path;
        struct stat identity;
        bool needs_position = true;
        if (operand && find_header(file, operand, &path, &identity)) {
            ferry_status status = write_header(out, file, &path, &identity);
            if (status != FERRY_OK)
                return status;
        } else if (after(after(directive, "pragma"), "once")) {
            fprintf(out, "#define FERRY_ONCE_%jx_%jx\n", (uintmax_t)file->identity.st_dev,
                    (uintmax_t)file->identity.st_ino);
        } else {
            fprintf(out, "%.*s\n", (int)length, line);
            needs_position = after(directive, "el") || after(directive, "endif");
        }
        if (needs_position)
            write_position(out, file, number);
        line += length + (line[length] == '\n');
    }
    fputc('\n', out); /* the text may end with a backslash */
    return FERRY_OK;
}

ferry_status source_inline_includes(const char *given, const struct source *source,
                                    const char *prelude, header_finder *find, char **text)
{
    size_t size;
    *text = NULL;
    FILE *out = open_memstream(text, &size);
    if (!out)
        return fail_heap();
    fputs(prelude, out);

    struct path path, folder;
    struct file file = {source->origin, ".", .find = find}; /* "." is for a text or a pipe */
    if (given && realpath(given, path.text) && is_file(&path, &file.identity)) {
        folder = source_folder(given);
        file.folder = folder.text;
        file.name = path.text;
    }
    ferry_status status = write_file(out, &file, source->text);
    bool written = !ferror(out);
    return fclose(out) == 0 && written ? status : fail_heap();
}
