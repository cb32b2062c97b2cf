/* A kernel with the default signature of `ferry stream`: it turns ASCII into capitals. */
#include <ferry/kernel.h>

FERRY_KERNEL void upper(FERRY_GLOBAL const uint8_t *in, FERRY_GLOBAL uint8_t *out, uint64_t items,
                        uint64_t first)
{
    (void)first;
    FERRY_FOR(i, items)
        out[i] = (uint8_t)(in[i] >= 'a' && in[i] <= 'z' ? in[i] - 'a' + 'A' : in[i]);
}
