/* Reads and writes sizes. The arithmetic is in long double, which holds any size_t exactly. */
#include "bench/common/size.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char prefixes[] = "KMGTP";
static const char malformed[] = "is not a size such as 4096, 64M or 1920x1080x3";

static void skip_blanks(const char **text)
{
    *text += strspn(*text, " \t\r\n");
}

/* Steps over `word`, in either case, if it comes next. */
static bool accept(const char **text, const char *word)
{
    size_t length = strlen(word);
    if (strncasecmp(*text, word, length) != 0)
        return false;
    *text += length;
    return true;
}

/* Steps over a unit, if one comes next, and returns its power of 1024. */
static int read_unit(const char **text)
{
    const char *prefix = **text ? strchr(prefixes, toupper((unsigned char)**text)) : NULL;
    if (prefix)
        ++*text;
    if (!(prefix && accept(text, "iB")))
        accept(text, "B");
    return prefix ? (int)(prefix - prefixes) + 1 : 0;
}

/* Steps over a number and its unit. */
static const char *read_factor(const char **text, long double *factor)
{
    skip_blanks(text);
    if (**text == '-')
        return "is negative";
    if (!isdigit((unsigned char)**text))
        return malformed;

    char *end;
    errno = 0;
    long double number = strtold(*text, &end);
    bool underflowed = errno == ERANGE && number == 0;
    size_t length = (size_t)(end - *text);
    bool has_point = memchr(*text, '.', length) && strcspn(*text, "eE") >= length;
    *text = end;

    skip_blanks(text);
    int power = read_unit(text);
    skip_blanks(text);

    /* Many people read 48.000 as forty-eight thousand. */
    if (has_point && power == 0)
        return "has a decimal point but no unit; write a whole number without separators";
    *factor = ldexpl(number, 10 * power);
    return *factor == floorl(*factor) && !underflowed ? NULL : "does not come to a whole number";
}

const char *size_parse(const char *text, size_t *size)
{
    long double product = 1;
    do {
        long double factor;
        const char *problem = read_factor(&text, &factor);
        if (problem)
            return problem;
        product *= factor;
        if (factor > SIZE_MAX || product > SIZE_MAX)
            return "is too large";
    } while (accept(&text, "x") || accept(&text, "*") || accept(&text, "×"));

    if (*text != '\0')
        return malformed;
    *size = (size_t)product;
    return NULL;
}

struct size_text size_format(double bytes)
{
    size_t power = 0;
    while (bytes >= 1024 && power < strlen(prefixes)) {
        bytes /= 1024;
        power++;
    }

    struct size_text size;
    int decimals = bytes == floor(bytes) || bytes >= 100 ? 0 : bytes >= 10 ? 1 : 2;
    if (power == 0)
        snprintf(size.text, sizeof size.text, "%.0f B", bytes);
    else
        snprintf(size.text, sizeof size.text, "%.*f %ciB", decimals, bytes, prefixes[power - 1]);
    return size;
}
