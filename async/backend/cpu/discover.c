/* Lists the input files of a build, from the output of the preprocessor and the linker.
 *
 * No tool reports where it looked for a file and found none. So every name that a tool may have
 * looked for is recorded in every folder that the tool searches. A needless path costs only one
 * system call at each load. */
#include "async/backend/cpu/discover.h"

#include "async/compile/source.h"
#include "async/compile/token.h"
#include "async/os/install_dir.h"
#include "async/os/system.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define BLANKS " \t\n"

struct search {
    struct inputs *inputs;
    VECTOR(struct token) folders;
    VECTOR(char *) scanned; /* the paths of files whose directives have been read */
};

/* ---- Text ---- */

static struct token whole(const char *text)
{
    return (struct token){text, strlen(text)};
}

static struct token until(const char *text, const char *ends)
{
    return (struct token){text, strcspn(text, ends)};
}

/* Returns the next run of bytes that are not `separators`, or an empty token at the end. */
static struct token next_word(const char **text, const char *separators)
{
    struct token word = until(*text + strspn(*text, separators), separators);
    *text = word.start + word.length;
    return word;
}

/* Returns what follows `prefix`, or NULL if the text does not begin with it. */
static const char *after(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* Whether the string `before` comes just before `at`, which points into `text`. */
static bool follows(const char *text, const char *at, const char *before)
{
    return (size_t)(at - text) >= strlen(before) && after(at - strlen(before), before);
}

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

static struct token folder_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (struct token){path, (size_t)(slash - path) + (slash == path)} : whole(".");
}

/* ---- Searches ---- */

/* Records `name` in `folder`. An empty folder means the working directory. */
static bool add_in(struct inputs *inputs, struct token folder, struct token name)
{
    struct path path;
    if (*name.start == '/')
        folder.length = 0;
    snprintf(path.text, sizeof path.text, "%.*s%s%.*s", (int)folder.length, folder.start,
             folder.length > 0 ? "/" : "", (int)name.length, name.start);
    return inputs_add(inputs, path.text);
}

static void add_folder(struct search *search, struct token folder)
{
    if (VECTOR_RESERVE(&search->folders, 1))
        VECTOR_PUSH(&search->folders) = folder;
    else
        search->inputs->incomplete = true;
}

static void add_everywhere(struct search *search, struct token name)
{
    VECTOR_FOREACH(folder, &search->folders)
        add_in(search->inputs, *folder, name);
}

/* ---- Programs ---- */

/* Records every path at which the shell may find the program. */
static void add_program(struct inputs *inputs, struct token name)
{
    if (memchr(name.start, '/', name.length)) {
        add_in(inputs, whole(""), name);
        return;
    }
    for (const char *at = getenv("PATH") ? variable("PATH") : "/usr/local/bin:/usr/bin:/bin";;) {
        struct token folder = until(at, ":");
        add_in(inputs, folder, name);
        at += folder.length;
        if (!*at++)
            return;
    }
}

/* Takes the header search path, and the programs behind a wrapper, from the log of `cc -v`. */
static void read_log(struct search *search, const char *log)
{
    bool in_list = false;
    for (struct token line; (line = next_word(&log, "\n")).length > 0;) {
        const char *rest;
        if (after(line.start, "#include ") || after(line.start, "End of search list"))
            in_list = *line.start == '#';
        else if ((rest = after(line.start, "ignoring nonexistent directory \"")))
            add_folder(search, until(rest, "\"\n"));
        else if ((rest = after(line.start, "COLLECT_GCC=")) ||
                 (rest = after(line.start, "Configuration file: ")))
            add_program(search->inputs, until(rest, "\n"));
        else if (in_list && (rest = after(line.start, " ")))
            add_folder(search, until(rest, "\n"));
        else if ((rest = after(line.start, " \"/")))
            add_program(search->inputs, until(rest - 1, "\"\n"));
        else if ((rest = after(line.start, " /")))
            add_program(search->inputs, until(rest - 1, BLANKS));
    }
    search->inputs->incomplete |= search->folders.count == 0;
}

/* ---- Headers ---- */

/* Whether the text makes the assembler read a file. Such a file cannot be recorded, because macros
 * often build its name from several strings. */
static bool has_assembler_input(const char *text)
{
    for (const char *at = text; (at = strstr(at, ".include")); at++)
        if (strchr("\"\\", at[strlen(".include") + strspn(at + strlen(".include"), " \t")]))
            return true;
    return strstr(text, ".incbin") != NULL;
}

/* A build of such a text gives another result each time, even from the same files. */
static bool mentions_build_time(const char *text)
{
    return strstr(text, "__TIME__") || strstr(text, "__DATE__") || strstr(text, "__TIMESTAMP__");
}

/* Records the file names that follow `word`, as in #include, #include_next and __has_include(),
 * even in dead branches. `own` is the folder of the text's file, or NULL. */
static void add_operands(struct search *search, const char *text, const char *word,
                         const struct token *own)
{
    for (const char *at = text; (at = strstr(at, word));) {
        bool is_test = follows(text, at, "__has_") && !follows(text, at, "define __has_");
        at += strlen(word);
        at += after(at, "_next") ? strlen("_next") : 0;
        struct token gap = {at, strspn(at, " \t(")};
        at += gap.length;
        if (*at != '"' && *at != '<') { /* __has_include(MACRO) hides the file's name */
            search->inputs->incomplete |= is_test && memchr(gap.start, '(', gap.length) &&
                                          (isalpha((unsigned char)*at) || *at == '_');
            continue;
        }
        struct token name = until(at + 1, *at == '"' ? "\"\n" : ">\n");
        if (*at == '"' && own)
            add_in(search->inputs, *own, name);
        add_everywhere(search, name);
    }
}

static void scan_text(struct search *search, const char *text, const struct token *own)
{
    add_operands(search, text, "include", own);
    add_operands(search, text, "embed", own);
    search->inputs->incomplete |= has_assembler_input(text) || mentions_build_time(text);
}

static void scan_file(struct search *search, const char *path)
{
    VECTOR_FOREACH(scanned, &search->scanned)
        if (strcmp(*scanned, path) == 0)
            return;
    struct blob file = {0};
    struct token own = folder_of(path);
    char *copy = VECTOR_RESERVE(&search->scanned, 1) ? strdup(path) : NULL;
    if (copy)
        VECTOR_PUSH(&search->scanned) = copy;
    if (copy && inputs_add(search->inputs, path) &&
        blob_read_file(AT_FDCWD, path, MAX_SOURCE, &file))
        scan_text(search, file.bytes, &own);
    else
        search->inputs->incomplete = true;
    free(file.bytes);

    /* The header's name may have come from a macro, so derive the name from the path. */
    VECTOR_FOREACH(folder, &search->folders)
        if (strncmp(path, folder->start, folder->length) == 0 && path[folder->length] == '/')
            add_everywhere(search, whole(path + folder->length + 1));
}

/* Reads a C string from just after its opening quote, and returns what follows the closing one. */
static const char *unquote(const char *at, struct path *path)
{
    size_t length = 0;
    while (*at && *at != '"' && length < sizeof path->text - 1) {
        int byte = (unsigned char)*at++;
        if (byte == '\\' && strspn(at, "01234567") >= 3) {
            byte = (at[0] - '0') * 64 + (at[1] - '0') * 8 + (at[2] - '0');
            at += 3;
        } else if (byte == '\\' && *at) {
            byte = (unsigned char)*at++;
        }
        path->text[length++] = (char)byte;
    }
    path->text[length] = '\0';
    return at + (*at == '"');
}

/* The preprocessor writes `# 1 "path" 1` as it enters a header. */
static void scan_headers(struct search *search, const char *output)
{
    static const char marker[] = "\n# 1 \"";
    search->inputs->incomplete |= !strstr(output, marker); /* as with -P */
    for (const char *at = output; (at = strstr(at, marker));) {
        struct path path;
        at = unquote(at + strlen(marker), &path);
        if (after(at, " 1") && *path.text != '<')
            scan_file(search, path.text);
    }
}

/* Any part of an option may be a file, as in -specs=FILE or -Wl,--version-script,FILE. */
static void add_flags(struct search *search)
{
    const char *flags = variable("FERRY_CFLAGS");
    for (struct token word; (word = next_word(&flags, BLANKS ",=")).length > 0;) {
        struct path path;
        snprintf(path.text, sizeof path.text, "%.*s", (int)word.length, word.start);
        if (*word.start == '@' || token_is(word, "-fprofile-use")) /* these read unknown files */
            search->inputs->incomplete = true;
        else if (*word.start != '-' && inputs_add(search->inputs, path.text) &&
                 source_is(&(ferry_kernel_options){.path = path.text}, "*.@(c|cc|cpp|cxx|s)"))
            scan_file(search, path.text);
    }
}

void discover_preprocessed(struct inputs *inputs, const char *compiler, const char *source,
                           const char *output, const char *log)
{
    struct search search = {.inputs = inputs};
    add_program(inputs, whole(compiler));
    add_program(inputs, whole("as"));
    add_program(inputs, whole("ld"));
    read_log(&search, log);
    scan_text(&search, source, NULL);
    scan_headers(&search, output);
    inputs->incomplete |= has_assembler_input(output); /* the directive may be in a define */
    inputs->incomplete |= mentions_build_time(log);    /* the log repeats the defines */
    add_flags(&search);

    VECTOR_FOREACH(scanned, &search.scanned)
        free(*scanned);
    free(search.scanned.items);
    free(search.folders.items);
}

/* ---- Libraries ---- */

static void find_library_folders(struct search *search)
{
    const char *at = variable("FERRY_CFLAGS");
    for (struct token word; (word = next_word(&at, BLANKS ",")).length > 0;)
        if (token_is(word, "-L"))
            add_folder(search, next_word(&at, BLANKS ","));
        else if (after(word.start, "-L"))
            add_folder(search, (struct token){word.start + 2, word.length - 2});
    at = variable("LIBRARY_PATH");
    for (struct token folder; (folder = next_word(&at, ":")).length > 0;)
        add_folder(search, folder);
}

/* Records the paths at which -lNAME could find another library in place of the one at `path`. */
static void add_alternatives(struct search *search, const char *path)
{
    static const char *const endings[] = {".so", ".a"};
    const char *name = basename(path), *ending = strrchr(name, '.');
    if (!after(name, "lib") || !ending || !token_is_among(whole(ending), ".so .a "))
        return;
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        char alternative[NAME_MAX + 4];
        snprintf(alternative, sizeof alternative, "%.*s%s", (int)(ending - name), name, endings[i]);
        add_in(search->inputs, folder_of(path), whole(alternative));
        add_everywhere(search, whole(alternative));
    }
}

/* The members of a thin archive are separate files, which the linker does not list. */
static bool is_thin_archive(const char *path)
{
    char start[sizeof "!<thin>"];
    file_read_start(path, start, sizeof start);
    return strcmp(start, "!<thin>") == 0;
}

/* Returns the path of a rule's target. Some linkers escape it as make requires, and others do
 * not. */
static struct path path_of_target(struct token target)
{
    struct path path;
    snprintf(path.text, sizeof path.text, "%.*s", (int)target.length, target.start);
    if (access(path.text, F_OK) == 0)
        return path;
    char *to = path.text;
    for (const char *from = path.text; *from; from++) {
        from += (*from == '\\' && from[1]) || after(from, "$$");
        *to++ = *from;
    }
    *to = '\0';
    return path;
}

/* The file is a makefile. After the rule for the output, each input is the target of an empty
 * rule. */
void discover_linked(struct inputs *inputs, const char *path)
{
    struct search search = {.inputs = inputs};
    find_library_folders(&search);
    struct blob rules;
    const char *at = blob_read_file(AT_FDCWD, path, MAX_SOURCE, &rules) ? rules.bytes : "";
    size_t count = 0;
    for (struct token line; (line = next_word(&at, "\n")).length > 0;) {
        if (line.start[line.length - 1] != ':')
            continue;
        struct path file = path_of_target((struct token){line.start, line.length - 1});
        const char *ending = strrchr(file.text, '.');
        if (ending && strcmp(ending, ".o") == 0 && access(file.text, F_OK) != 0)
            continue; /* a temporary file of the build */
        inputs->incomplete |= !inputs_add(inputs, file.text) || is_thin_archive(file.text);
        add_alternatives(&search, file.text);
        count++;
    }
    inputs->incomplete |= count == 0;
    free(rules.bytes);
    free(search.folders.items);
}
