/* The API walk's kernels. None reads what it writes, so each may run twice. */
#include "../../support/kernels/node.h"

FERRY_KERNEL void triple(FERRY_GLOBAL const uint32_t *in, FERRY_GLOBAL uint32_t *out, uint64_t n)
{
    FERRY_FOR(i, n)
        out[i] = in[i] * 3 + 1;
}

FERRY_KERNEL void copy_rows(FERRY_GLOBAL const uint64_t *table, FERRY_GLOBAL uint32_t *out,
                            uint32_t rows, uint32_t n)
{
    for (uint32_t i = 0; i < rows * n; i++)
        out[i] = ((FERRY_GLOBAL const uint32_t *)table[i / n])[i % n];
}

FERRY_KERNEL void copy_list(FERRY_GLOBAL const struct node *node, FERRY_GLOBAL uint32_t *out,
                            uint32_t nodes, uint32_t n)
{
    for (; nodes > 0; nodes--, node = node->next)
        for (uint32_t i = 0; i < n; i++)
            *out++ = node->values[i];
}
