/* Kernels for the tests of `ferry stream`. Most work on text, so that a test shows its data. */
#include <ferry/kernel.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

#ifndef STEP
#define STEP 1
#endif

/* "abc" becomes "bcd". */
FERRY_KERNEL void next(const uint8_t *in, uint8_t *out, uint64_t items, uint64_t first)
{
    FERRY_FOR(i, items)
        out[i] = (uint8_t)(in[i] + STEP);
}

FERRY_KERNEL void add(const uint8_t *in, uint8_t *out, uint64_t items, uint64_t first, int32_t step)
{
    FERRY_FOR(i, items)
        out[i] = (uint8_t)(in[i] + step);
}

/* Copies all but each '-', whose place it leaves unwritten. */
FERRY_KERNEL void skip(const uint8_t *in, uint8_t *out, uint64_t items, uint64_t first)
{
    FERRY_FOR(i, items)
        if (in[i] != '-')
            out[i] = in[i];
}

/* Items of 1 byte become items of 2: "ab" becomes "aabb". */
FERRY_KERNEL void twice(const uint8_t *in, uint8_t *out, uint64_t items, uint64_t first)
{
    FERRY_FOR(i, items)
        out[2 * i] = out[2 * i + 1] = in[i];
}

/* Items of 3 bytes: "abc" becomes "cba". */
FERRY_KERNEL void mirror(const uint8_t *in, uint8_t *out, uint64_t items, uint64_t first)
{
    FERRY_FOR(i, 3 * items)
        out[i] = in[i - i % 3 + 2 - i % 3];
}

/* Adds up each item of `width` bytes and its history, into one byte. */
FERRY_KERNEL void sum(const uint8_t *in, uint8_t *out, uint64_t items, uint64_t first,
                      uint64_t width, uint64_t history)
{
    FERRY_FOR(i, items) {
        uint8_t total = 0;
        for (uint64_t k = 0; k < (history + 1) * width; k++)
            total = (uint8_t)(total + in[i * width + k]);
        out[i] = total;
    }
}

/* The last digit of each item's place in the stream. */
FERRY_KERNEL void place(const uint8_t *in, uint8_t *out, uint64_t items, uint64_t first)
{
    FERRY_FOR(i, items)
        out[i] = (uint8_t)('0' + (first + i) % 10);
}

FERRY_KERNEL void look_up(const uint8_t *in, uint8_t *out, uint64_t items, uint64_t first,
                          const uint8_t *table)
{
    FERRY_FOR(i, items)
        out[i] = table[in[i] - '0'];
}

/* The running total of a stream of digits, modulo 10. */
FERRY_KERNEL void total(const uint8_t *in, uint8_t *out, uint64_t items, uint64_t first,
                        uint8_t *state)
{
    for (uint64_t i = 0; i < items; i++) {
        *state = (uint8_t)((*state + in[i] - '0') % 10);
        out[i] = (uint8_t)('0' + *state);
    }
}

FERRY_KERNEL void show(const uint8_t *in, uint8_t *out, uint64_t items, uint64_t first, int32_t a,
                       uint32_t b, int64_t c, uint64_t d, float e, double f)
{
    printf("%" PRId32 " %" PRIu32 " %" PRId64 " %" PRIu64 " %g %g\n", a, b, c, d, e, f);
    memcpy(out, in, items);
}

FERRY_KERNEL void chatter(const uint8_t *in, uint8_t *out, uint64_t items, uint64_t first)
{
    printf("[%" PRIu64 "+%" PRIu64 "]", first, items);
    memcpy(out, in, items);
}

/* Copies, until a chunk begins with '!' (it crashes) or '.' (it says so, and never returns). */
FERRY_KERNEL void fragile(const uint8_t *in, uint8_t *out, uint64_t items, uint64_t first)
{
    if (in[0] == '!')
        __builtin_trap();
    if (in[0] == '.' && write(STDERR_FILENO, "stuck", 5) == 5)
        for (;;)
            pause();
    memcpy(out, in, items);
}
