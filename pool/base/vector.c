/* Reallocates a VECTOR's items when it is full. */
#include "pool/base/vector.h"

#include "pool/base/error.h"

#include <stdlib.h>
#include <string.h>

bool vector_grow(void *items, size_t *capacity, size_t wanted, size_t item_bytes)
{
    void *array;
    memcpy(&array, items, sizeof array); /* `*items` is a typed pointer, not a void * */
    wanted = max_size(max_size(wanted, 2 * *capacity), 16);
    if (!(array = reallocarray(array, wanted, item_bytes))) {
        (void)fail_heap();
        return false;
    }
    memcpy(items, &array, sizeof array);
    *capacity = wanted;
    return true;
}
