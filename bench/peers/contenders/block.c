/* Checks that an allocator returns memory of the requested size that overlaps no other block. */
#include "bench/peers/contenders/block.h"

#include "bench/common/command.h"

#include <stdlib.h>

enum { MARKS = 8 };

/* The first byte, the last, and some between. */
static size_t mark_at(size_t mark, size_t bytes)
{
    return mark * (bytes - 1) / (MARKS - 1);
}

void block_verify(void *one, void *other, size_t bytes)
{
    if (one == NULL || other == NULL)
        exit(command_fail(COMMAND_FAILED, "cannot allocate two blocks of %zu bytes", bytes));
    volatile uint8_t *blocks[] = {one, other};
    for (size_t i = 0; i < 2 * MARKS; i++)
        blocks[i % 2][mark_at(i / 2, bytes)] = (uint8_t)i;
    for (size_t i = 0; i < 2 * MARKS; i++)
        verify_item(i, blocks[i % 2][mark_at(i / 2, bytes)], i);
}
