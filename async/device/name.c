/* From the name that a person gives a device to its kind and variant. */
#include "async/core/device.h"
#include "pool/base/error.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t\r\n"

unsigned variant_index(const char *variant)
{
    size_t digits = strspn(variant, "0123456789");
    return variant[digits] == '\0' && digits < 9 ? (unsigned)strtoul(variant, NULL, 10) : UINT_MAX;
}

/* Copies in small letters, without the blanks at the ends and beside ':' and '/'. False if it does
 * not fit. */
static bool tidy(const char *name, char *to, size_t capacity)
{
    size_t length = 0;
    for (const char *at = name; *at && length < capacity; at++) {
        char next = at[strspn(at, BLANKS)];
        bool at_edge = length == 0 || !next || strchr(":/", to[length - 1]) || strchr(":/", next);
        if (!strchr(BLANKS, *at) || !at_edge)
            to[length++] = (char)tolower((unsigned char)*at);
    }
    to[length < capacity ? length : capacity - 1] = '\0';
    return length < capacity;
}

ferry_status device_find_backend(const char *name, const struct backend_ops **result,
                                 char variant[32])
{
    const char *origin = name ? "" : " (from FERRY_DEVICE)";
    if (!name && (!(name = getenv("FERRY_DEVICE")) || !*name))
        name = DEFAULT_DEVICE;
    char whole[32];
    bool fits = tidy(name, whole, sizeof whole);
    size_t letters = strspn(whole, "abcdefghijklmnopqrstuvwxyz");

    for (const struct backend_ops *const *backend = backends; fits && *backend; backend++) {
        if (strlen((*backend)->name) != letters || strncmp((*backend)->name, whole, letters) != 0)
            continue;
        /* What follows another separator, as in "CUDA 0" or "cuda0", goes into the advice. */
        const char *rest = whole + letters;
        size_t separator = *rest == ':' ? 1 : strspn(rest, BLANKS ":/=._-");
        const char *meant = (*backend)->list ? rest + separator : "";
        if (*rest && !(*rest == ':' && *meant))
            return fail(FERRY_UNAVAILABLE, "there is no device \"%s\"%s; try \"%s%s%s\"", name,
                        origin, (*backend)->name, *meant ? ":" : "", meant);
        snprintf(variant, 32, "%s", meant);
        if ((*backend)->probe(variant) != FERRY_OK)
            return fail(FERRY_UNAVAILABLE, "cannot open \"%s\"%s: %s", name, origin, ferry_error());
        *result = *backend;
        return FERRY_OK;
    }
    return fail(FERRY_UNAVAILABLE,
                "there is no device \"%s\"%s; try \"%s\", or see `ferry devices` for all", name,
                origin, DEFAULT_DEVICE);
}
