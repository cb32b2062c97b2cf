/* Hands out the launches' arguments, and knows what they should add up to. */
#include "bench/peers/contenders/tally.h"

static uint64_t launches;

void tally_next(uint64_t values[TALLY_VALUES])
{
    launches++;
    for (uint64_t i = 0; i < TALLY_VALUES; i++)
        values[i] = ((i + 1) << 32) + launches;
}

void tally_verify(uint64_t total)
{
    uint64_t expected = 0;
    for (uint64_t weight = 1; weight <= TALLY_VALUES; weight++)
        expected += weight * ((weight << 32) * launches + launches * (launches + 1) / 2);
    verify_item(0, total, expected);
}
