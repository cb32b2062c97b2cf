/* Fuzzes device names, against a table of backends that cannot be opened, so that no driver is
 * loaded. */
#include "fuzz.h"

#include "async/device/name.h"
#include "pool/base/error.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static ferry_status has_only_itself(const char *variant)
{
    MUST(*variant == '\0');
    return FERRY_OK;
}

static ferry_status has_twenty(const char *variant)
{
    return variant_index(variant) < 20 ? FERRY_OK : fail(FERRY_UNAVAILABLE, "there are twenty");
}

static bool list(size_t index, struct device_variant *variant)
{
    (void)variant;
    return index < 20;
}

static const struct backend_ops plain = {"process", .probe = has_only_itself};
static const struct backend_ops numbered = {"gpu", .probe = has_twenty, .list = list};
const struct backend_ops *const backends[] = {&plain, &numbered, NULL};

void fuzz_set_up(void)
{
    FUZZ_SEEDS("process", "gpu", "gpu:3", " GPU : 019\r\n", "process:", "process:1", "gpu:20",
               "gpu:4294967299", "gpu:-1", "gpu 1", "gpu:1 2", "mpi:1/gpu:0", "%s%n", "");
}

/* Returns a copy of the name without blanks and in lower case. */
static char *squeeze(const char *name)
{
    char *squeezed = fuzz_format("%s", name), *end = squeezed;
    for (; *name; name++)
        if (!isspace((unsigned char)*name))
            *end++ = (char)tolower((unsigned char)*name);
    *end = '\0';
    return squeezed;
}

void fuzz_try(const char *name, size_t size)
{
    (void)size;
    const struct backend_ops *backend = NULL;
    char variant[32];
    ferry_status status = device_find_backend(name, &backend, variant);
    if (status != FERRY_OK) {
        MUST(status == FERRY_UNAVAILABLE && !backend && strstr(ferry_error(), name));
        MUST(strcmp(name, "process") != 0 && strcmp(name, "gpu") != 0 &&
             strcmp(name, "gpu:3") != 0);
        return;
    }

    /* No part of the name may be dropped, which would silently select another device. */
    char *typed = squeeze(name);
    char *taken = fuzz_format("%s%s%s", backend->name, strchr(name, ':') ? ":" : "", variant);
    MUST(strcmp(typed, taken) == 0);
    MUST(strtod(variant, NULL) == variant_index(variant));
    free(typed);
    free(taken);
}
