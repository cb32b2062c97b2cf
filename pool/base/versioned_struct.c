/* Checks a caller's `struct_size`, and copies the part of the struct that both versions know. */
#include "pool/base/versioned_struct.h"

#include "pool/base/error.h"

#include <string.h>

/* Far larger than any version's structs. A larger size means that the caller did not set it. */
#define MAX_STRUCT_SIZE (4 * KIB)

static ferry_status read_struct_size(const void *theirs, size_t *size)
{
    memcpy(size, theirs, sizeof *size);
    if (*size < sizeof *size || *size > MAX_STRUCT_SIZE)
        return fail(FERRY_INVALID, "struct_size is %zu; set it to the size of the struct", *size);
    return FERRY_OK;
}

ferry_status versioned_struct_read(void *ours, size_t size, const void *theirs)
{
    memset(ours, 0, size);
    if (!theirs)
        return FERRY_OK;
    size_t given;
    ferry_status status = read_struct_size(theirs, &given);
    if (status != FERRY_OK)
        return status;
    for (size_t i = size; i < given; i++)
        if (((const char *)theirs)[i] != 0)
            return fail(FERRY_UNSUPPORTED,
                        "the option at byte %zu of the struct needs a newer version of ferry", i);
    memcpy(ours, theirs, min_size(given, size));
    return FERRY_OK;
}

ferry_status versioned_struct_write(void *theirs, const void *ours, size_t size)
{
    size_t given;
    ferry_status status = check_given(theirs, "the struct to fill");
    if (status == FERRY_OK)
        status = read_struct_size(theirs, &given);
    if (status != FERRY_OK)
        return status;
    memset(theirs, 0, given);
    memcpy(theirs, ours, min_size(given, size));
    memcpy(theirs, &given, sizeof given);
    return FERRY_OK;
}
