/* Feeds inputs to a fuzz target. With libFuzzer, the seeds go into the corpus folder, which is the
 * last argument. Without libFuzzer, the only argument is the number of tries, and $FERRY_TEST_SEED
 * seeds the mutations. */
#include "fuzz.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { MAX_SEEDS = 64, MAX_BYTES = 4096 };

static struct input {
    size_t size;
    char bytes[MAX_BYTES];
} seeds[MAX_SEEDS];
static size_t seed_count;

static char *current;
static size_t current_size;

void fuzz_seed(const void *bytes, size_t size)
{
    MUST(seed_count < MAX_SEEDS && size <= MAX_BYTES);
    seeds[seed_count].size = size;
    memcpy(seeds[seed_count++].bytes, bytes, size);
}

void fuzz_seed_texts(const char *const *texts)
{
    for (; *texts; texts++)
        fuzz_seed(*texts, strlen(*texts));
}

void fuzz_fail(const char *what, const char *file, int line)
{
    fprintf(stderr, "%s:%d: %s does not hold for \"", file, line, what);
    for (size_t i = 0; i < current_size; i++) {
        unsigned char byte = (unsigned char)current[i];
        fprintf(stderr, isprint(byte) && !strchr("\"\\", byte) ? "%c" : "\\%03o", byte);
    }
    fputs("\"\n", stderr);
    abort();
}

char *fuzz_format(const char *format, ...)
{
    char *text;
    va_list values;
    va_start(values, format);
    int length = vasprintf(&text, format, values);
    va_end(values);
    MUST(length >= 0);
    return text;
}

/* Tries the input in a heap block of its exact size, so that a sanitizer sees any read past the
 * end. */
static void try_copy(const void *bytes, size_t size)
{
    MUST(current = calloc(size + 1, 1));
    fuzz_try(memcpy(current, bytes, size), current_size = size);
    current_size = 0;
    free(current);
}

#ifdef WITH_LIBFUZZER

/* NOLINTNEXTLINE(readability-non-const-parameter): libFuzzer's signature. */
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    fuzz_set_up();
    for (size_t i = 0; i < seed_count; i++) {
        char *path = fuzz_format("%s/seed-%zu", (*argv)[*argc - 1], i);
        FILE *file = fopen(path, "we"); /* fails if the argument is one input to try again */
        if (file) {
            fwrite(seeds[i].bytes, 1, seeds[i].size, file);
            fclose(file);
        }
        free(path);
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    try_copy(bytes, size);
    return 0;
}

#else

static size_t below(size_t bound)
{
    MUST(bound > 0);
    return (size_t)random() % bound;
}

/* Replaces a few bytes, or none, by a part of a seed or by one byte. */
static void mutate(struct input *input)
{
    const struct input *donor = &seeds[below(seed_count)];
    char byte = (char)(below(2) ? below(256) : (size_t)-below(2));
    size_t at = below(input->size + 1), from = below(donor->size + 1);
    size_t added = below(MIN(donor->size - from, 64) + 1), removed = below(2) ? added : below(9);
    const char *inserted = donor->bytes + from;
    if (below(3) == 0) {
        inserted = &byte;
        added = removed = 1;
    }
    removed = below(16) ? MIN(removed, input->size - at) : input->size - at;
    if (input->size - removed + added > MAX_BYTES)
        return;
    memmove(input->bytes + at + added, input->bytes + at + removed, input->size - at - removed);
    memcpy(input->bytes + at, inserted, added);
    input->size += added - removed;
}

int main(int argc, char **argv)
{
    MUST(argc == 2);
    const char *seed = getenv("FERRY_TEST_SEED");
    srandom(seed ? (unsigned)strtoul(seed, NULL, 0) : 1);
    fuzz_set_up();
    for (size_t i = 0; i < seed_count; i++)
        try_copy(seeds[i].bytes, seeds[i].size);
    for (size_t tries = strtoul(argv[1], NULL, 10); tries > 0; tries--) {
        struct input input = seeds[below(seed_count)];
        for (size_t changes = 1 + below(4); changes > 0; changes--)
            mutate(&input);
        try_copy(input.bytes, input.size);
    }
    return EXIT_SUCCESS;
}

#endif
