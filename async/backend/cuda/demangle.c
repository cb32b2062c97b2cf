/* Parses the simple part of the Itanium C++ ABI's name mangling, and stops at anything else. This
 * is needed because PTX uses one type for both pointers and 64-bit integers, and only the symbol
 * distinguishes them. */
#include "async/backend/cuda/demangle.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define ANY_TYPE ((type_set)~0U)
#define MAX_DEPTH 32

struct reader {
    const char *at;
    bool stuck;

    /* The types and scopes seen so far, which the substitutions "S_", "S0_" and so on refer to. */
    type_set seen[256];
    size_t seen_count;
};

static bool take(struct reader *reader, char letter)
{
    bool there = *reader->at == letter;
    reader->at += there;
    return there;
}

static type_set remember(struct reader *reader, type_set types)
{
    if (reader->seen_count < COUNT_OF(reader->seen))
        reader->seen[reader->seen_count++] = types;
    return types;
}

static type_set give_up(struct reader *reader)
{
    reader->stuck = true;
    return ANY_TYPE;
}

/* Reads a length and then that many letters, and leaves the reader just after them. Returns the
 * length, or 0 if no such word comes next. */
static size_t read_word(struct reader *reader)
{
    if (!isdigit((unsigned char)*reader->at))
        return 0;
    char *letters;
    size_t length = strtoul(reader->at, &letters, 10);
    if (length == 0 || strnlen(letters, length) != length)
        return 0;
    reader->at = letters + length;
    return length;
}

/* Reads the function's name, and writes it to `name` unless that is NULL. */
static bool read_name(struct reader *reader, char *name)
{
    if (!take(reader, '_') || !take(reader, 'Z'))
        return false;
    bool nested = take(reader, 'N');
    size_t words = 0;
    do {
        take(reader, 'L'); /* static */
        size_t length = read_word(reader);
        if (length == 0)
            break;
        if (words++ > 0)
            remember(reader, ANY_TYPE); /* the enclosing scope */
        if (name) {
            name = mempcpy(stpcpy(name, words > 1 ? "::" : ""), reader->at - length, length);
            *name = '\0';
        }
    } while (nested);
    reader->stuck = nested && !take(reader, 'E');
    return words > 0;
}

char *demangle_name(const char *symbol)
{
    size_t length = strlen(symbol);
    char *name = malloc(2 * length + 1);
    struct reader reader = {.at = symbol};
    if (name && !read_name(&reader, name))
        memcpy(name, symbol, length + 1);
    return name;
}

/* Reads a substitution. The "S" has been consumed. */
static type_set read_substitution(struct reader *reader)
{
    size_t index = 0;
    if (isdigit((unsigned char)*reader->at) || isupper((unsigned char)*reader->at)) {
        char *end;
        index = min_size(strtoul(reader->at, &end, 36), COUNT_OF(reader->seen)) + 1;
        reader->at = end;
    }
    return take(reader, '_') && index < reader->seen_count ? reader->seen[index] : give_up(reader);
}

/* Reads the name of a struct or an enum in a scope. The "N" has been consumed. */
static type_set read_nested(struct reader *reader)
{
    if (take(reader, 'S'))
        read_substitution(reader);
    while (!reader->stuck && read_word(reader) > 0)
        remember(reader, ANY_TYPE);
    return take(reader, 'E') ? ANY_TYPE : give_up(reader);
}

static type_set read_type(struct reader *reader, int depth)
{
    if (depth > MAX_DEPTH || *reader->at == '\0')
        return give_up(reader);
    if (read_word(reader) > 0)
        return remember(reader, ANY_TYPE);
    size_t qualifiers = strspn(reader->at, "rVK");
    reader->at += qualifiers;
    if (qualifiers > 0)
        return remember(reader, read_type(reader, depth + 1));

    char letter = *reader->at++;
    if (strchr("bcahstijw", letter))
        return INTEGERS_32;
    if (strchr("lmxy", letter))
        return INTEGERS_64;
    switch (letter) {
    case 'f':
        return TYPE_BIT(TYPE_F32);
    case 'd':
        return TYPE_BIT(TYPE_F64);
    case 'v':
        return ANY_TYPE;
    case 'P':
    case 'R':
        read_type(reader, depth + 1);
        return remember(reader, TYPE_BIT(TYPE_POINTER));
    case 'S':
        return read_substitution(reader);
    case 'N':
        return read_nested(reader);
    default:
        return give_up(reader);
    }
}

size_t demangle_parameters(const char *symbol, type_set types[MAX_PARAMETERS])
{
    struct reader reader = {.at = symbol};
    size_t count = 0;
    if (read_name(&reader, NULL))
        while (!reader.stuck && *reader.at && count < MAX_PARAMETERS)
            types[count++] = read_type(&reader, 0);
    return count;
}
