/* Fuzzes the parser of sizes. An accepted size must be exact, and consistent with arithmetic. */
#include "fuzz.h"

#include "bench/common/size.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

void fuzz_set_up(void)
{
    FUZZ_SEEDS("4096", "0x2c", "1e6", "1.5G", "64MiB", " 64 mb ", "1920x1080x3", "2×3*4", "48.000",
               "18446744073709551615", "18446744073709551616", "16383.5P", "0x1p4", "-1", "1e-2K",
               "1e-9999");
}

/* Whether `text` parses as exactly `expected`. Frees `text`. */
static bool means(char *text, size_t expected)
{
    size_t size;
    bool same = !size_parse(text, &size) && size == expected;
    free(text);
    return same;
}

void fuzz_try(const char *text, size_t length)
{
    (void)length;
    size_t size = 7;
    const char *problem = size_parse(text, &size);
    if (*text && text[strspn(text, "0123456789")] == '\0') {
        errno = 0;
        size_t plain = strtoull(text, NULL, 10);
        MUST(errno == 0 ? !problem && size == plain : problem != NULL);
    }
    if (problem) {
        MUST(*problem && size == 7);
        return;
    }

    MUST(size > 0 || strchr(text, '0')); /* nothing has vanished in rounding */
    MUST(means(fuzz_format("%zu", size), size) && means(fuzz_format("%#zx", size), size));
    MUST(means(fuzz_format("%s * 3", text), size * 3) == (size <= SIZE_MAX / 3));
    char *capitals = fuzz_format("%s", text);
    for (char *letter = capitals; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    MUST(means(capitals, size));

    size_t shown;
    struct size_text brief = size_format((double)size);
    MUST(brief.text[strlen(brief.text) - 1] == 'B');
    if (!size_parse(brief.text, &shown))
        MUST((shown > size ? shown - size : size - shown) <= size / 100);
}
