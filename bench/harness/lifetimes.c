/* Parses the rows, and sorts their two ends into one sequence. */
#include "bench/harness/lifetimes.h"

#include "bench/common/command.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HEADER "id,lower,upper,size"

/* No sum of sizes that the replay makes can overflow below this. */
#define NUMBER_MAX (SIZE_MAX >> 8)

enum { ID, LOWER, UPPER, SIZE, COLUMNS };

static bool parse_row(char *text, size_t row[COLUMNS])
{
    for (int column = 0; column < COLUMNS; column++) {
        if (!isdigit((unsigned char)*text))
            return false;
        row[column] = strtoul(text, &text, 10);
        if (row[column] > NUMBER_MAX || *text++ != (column < SIZE ? ',' : '\0'))
            return false;
    }
    return row[LOWER] < row[UPPER];
}

static void add_buffer(struct lifetimes *all, const size_t row[COLUMNS])
{
    size_t buffer = all->buffers++;
    if ((buffer & (buffer - 1)) == 0)
        all->events = command_need(reallocarray(all->events, 4 * buffer + 2, sizeof *all->events));
    all->events[2 * buffer] = (struct event){row[LOWER], buffer, row[SIZE], true};
    all->events[2 * buffer + 1] = (struct event){row[UPPER], buffer, row[SIZE], false};
}

static int in_order(const void *left, const void *right)
{
    const struct event *a = left, *b = right;
    if (a->step != b->step)
        return a->step < b->step ? -1 : 1;
    if (a->allocates != b->allocates)
        return a->allocates - b->allocates;
    return (a->buffer > b->buffer) - (a->buffer < b->buffer);
}

static void read_rows(FILE *file, const char *path, struct lifetimes *all)
{
    char *line = NULL;
    size_t room = 0, row[COLUMNS];
    for (size_t number = 1; getline(&line, &room, file) >= 0; number++) {
        line[strcspn(line, "\r\n")] = '\0';
        if (number == 1 && strcmp(line, HEADER) != 0)
            exit(command_fail(COMMAND_USAGE, "%s does not begin with the line " HEADER, path));
        if (number == 1 || *line == '\0')
            continue;
        if (!parse_row(line, row))
            exit(command_fail(COMMAND_USAGE,
                              "%s:%zu: a row is four whole numbers, " HEADER
                              ", and lower is less than upper",
                              path, number));
        add_buffer(all, row);
    }
    free(line);
}

struct lifetimes lifetimes_read(const char *path)
{
    struct lifetimes all = {0};
    FILE *file = fopen(path, "re");
    if (file != NULL)
        read_rows(file, path, &all);
    if (file == NULL || ferror(file))
        exit(command_fail(COMMAND_IO, "cannot read %s: %m", path));
    fclose(file);

    if (all.buffers > 0)
        qsort(all.events, 2 * all.buffers, sizeof *all.events, in_order);
    for (size_t i = 0, live = 0; i < 2 * all.buffers && all.peak <= NUMBER_MAX; i++) {
        live += all.events[i].allocates ? all.events[i].bytes : -all.events[i].bytes;
        all.peak = live > all.peak ? live : all.peak;
    }
    if (all.peak == 0 || all.peak > NUMBER_MAX)
        exit(command_fail(COMMAND_USAGE, "%s allocates %s", path,
                          all.peak == 0 ? "nothing" : "more than any device has"));
    return all;
}
