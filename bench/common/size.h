/* Sizes as people type and read them. */
#ifndef BENCH_COMMON_SIZE_H
#define BENCH_COMMON_SIZE_H

#include <stddef.h>

/* Reads `4096`, `0x2c`, `1e6`, `1.5G`, `64MiB`, `64 mb`, or a product such as `1920x1080x3`.
 * Every unit is a power of 1024, however it is spelled. Returns NULL, or else what is wrong,
 * as words that follow the text: "is too large". */
const char *size_parse(const char *text, size_t *size);

struct size_text {
    char text[16];
};

/* "512 B", "64 MiB", "1.50 GiB". For use within one expression: size_format(n).text */
struct size_text size_format(double bytes);

#endif
