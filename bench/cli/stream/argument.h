/* The values of --arg, which a kernel gets after its first four parameters. */
#ifndef BENCH_CLI_STREAM_ARGUMENT_H
#define BENCH_CLI_STREAM_ARGUMENT_H

#include <ferry.h>

struct argument {
    enum { ARGUMENT_SCALAR, ARGUMENT_FILE, ARGUMENT_STATE } kind;
    ferry_arg scalar;
    const char *path;   /* of a file */
    size_t state_bytes; /* of state */
};

/* Reads TYPE:VALUE. Returns NULL, or else what is wrong, as words that follow the text. */
const char *argument_parse(const char *text, struct argument *argument);

/* Reads the whole of a file, which may be a pipe. Returns an exit code; free `*contents` anyway. */
int argument_read_file(const struct argument *argument, char **contents, size_t *bytes);

#endif
