/* A fuzz target takes any bytes, and checks what must hold of the result. driver.c runs it, with
 * libFuzzer or with a seeded mutator that needs no special compiler. */
#ifndef FERRY_TESTS_FUZZ_H
#define FERRY_TESTS_FUZZ_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Each target defines these two functions. fuzz_set_up() is called once, and passes its seeds to
 * fuzz_seed(). The input of fuzz_try() is on the heap, followed by a NUL that `size` does not
 * count. */
void fuzz_set_up(void);
void fuzz_try(const char *input, size_t size);

void fuzz_seed(const void *bytes, size_t size);
void fuzz_seed_texts(const char *const *texts);
#define FUZZ_SEEDS(...) fuzz_seed_texts((const char *const[]){__VA_ARGS__, NULL})

/* Aborts, with the input, unless the condition holds. */
#define MUST(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))
_Noreturn void fuzz_fail(const char *what, const char *file, int line);

/* Returns a formatted string, which the caller frees. */
char *fuzz_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

#endif
