/* Reads the values of --arg. A number that its type cannot hold is refused, never wrapped. */
#include "bench/cli/stream/argument.h"

#include "bench/common/command.h"
#include "bench/common/size.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char does_not_fit[] = "does not fit its type";

static bool has_type(const char *text, const char *type)
{
    return strncasecmp(text, type, strlen(type)) == 0;
}

/* An integer is a size with a sign, so u64:64M works. `*bits` is in two's complement. */
static const char *parse_integer(const char *text, int64_t least, uint64_t most, uint64_t *bits)
{
    bool negative = *text == '-';
    size_t magnitude;
    if (size_parse(text + (negative || *text == '+'), &magnitude) != NULL)
        return "needs a whole number that its type can hold";
    if (magnitude > (negative ? -(uint64_t)least : most))
        return does_not_fit;
    *bits = negative ? -(uint64_t)magnitude : magnitude;
    return NULL;
}

static const char *parse_real(const char *text, bool single, ferry_arg *scalar)
{
    char *end;
    errno = 0;
    double value = single ? strtof(text, &end) : strtod(text, &end);
    if (end == text || *end != '\0')
        return "needs a number such as 0.5 or -1e-3";
    if (errno == ERANGE && (isinf(value) || value == 0))
        return does_not_fit;
    *scalar = single ? ferry_f32((float)value) : ferry_f64(value);
    return NULL;
}

const char *argument_parse(const char *text, struct argument *argument)
{
    const char *colon = strchr(text, ':');
    const char *value = colon ? colon + 1 : "";
    const char *problem = NULL;
    uint64_t bits = 0;
    *argument = (struct argument){.kind = ARGUMENT_SCALAR};

    if (has_type(text, "i32:")) {
        problem = parse_integer(value, INT32_MIN, INT32_MAX, &bits);
        argument->scalar = ferry_i32((int32_t)bits);
    } else if (has_type(text, "u32:")) {
        problem = parse_integer(value, 0, UINT32_MAX, &bits);
        argument->scalar = ferry_u32((uint32_t)bits);
    } else if (has_type(text, "i64:")) {
        problem = parse_integer(value, INT64_MIN, INT64_MAX, &bits);
        argument->scalar = ferry_i64((int64_t)bits);
    } else if (has_type(text, "u64:")) {
        problem = parse_integer(value, 0, UINT64_MAX, &bits);
        argument->scalar = ferry_u64(bits);
    } else if (has_type(text, "f32:")) {
        problem = parse_real(value, true, &argument->scalar);
    } else if (has_type(text, "f64:")) {
        problem = parse_real(value, false, &argument->scalar);
    } else if (has_type(text, "file:")) {
        argument->kind = ARGUMENT_FILE;
        argument->path = value;
    } else if (has_type(text, "state:")) {
        argument->kind = ARGUMENT_STATE;
        problem = size_parse(value, &argument->state_bytes);
    } else {
        problem = "must begin with i32:, u32:, i64:, u64:, f32:, f64:, file: or state:";
    }
    return problem;
}

static bool copy_file(FILE *from, FILE *to)
{
    char block[BUFSIZ];
    size_t bytes;
    while ((bytes = fread(block, 1, sizeof block, from)) > 0)
        if (fwrite(block, 1, bytes, to) < bytes)
            return false;
    return !ferror(from) && fflush(to) == 0;
}

int argument_read_file(const struct argument *argument, char **contents, size_t *bytes)
{
    FILE *file = fopen(argument->path, "re");
    if (!file)
        return command_fail(COMMAND_IO, "cannot open '%s' for --arg: %m", argument->path);

    int code = COMMAND_OK;
    FILE *memory = open_memstream(contents, bytes);
    if (!memory || !copy_file(file, memory))
        code = command_fail(COMMAND_IO, "cannot read '%s' for --arg: %m", argument->path);
    if (memory)
        fclose(memory);
    fclose(file);
    return code;
}
