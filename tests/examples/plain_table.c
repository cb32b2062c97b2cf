/* The mistake that row_pointers.c warns of: its kernel is given the table as plain bytes. */
#include "support/fixture.h"

#include <sys/mman.h>

#define main row_pointers_main
#define device example_device
#define queue example_queue
#include "docs/examples/row_pointers.c" /* NOLINT(bugprone-suspicious-include) */
#undef device
#undef queue

SUITE(plain_table);

Test(plain_table, crashes_only_the_worker_and_is_called_a_host_address)
{
    require(FERRY_ISOLATED | FERRY_POINTERS);

    /* Without address randomisation the worker has a heap and a stack where we have ours. It has
     * nothing this low, and every sanitizer allows a mapping here. */
    void *low = (void *)0x20000000;
    float *block = mmap(low, ROWS * ROW_BYTES, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    HOLDS(block == low);
    float *table[ROWS];
    for (int r = 0; r < ROWS; r++)
        table[r] = block + r * COLUMNS;

    OK(ferry_kernel_build(device, source, "add_one", &add_one));
    OK(ferry_launch(queue, add_one, ROWS * COLUMNS,
                    FERRY_ARGS(ferry_in(table, sizeof table), ferry_u64(ROWS), ferry_u64(COLUMNS)),
                    NULL));
    GIVES(FERRY_DEVICE_LOST, ferry_finish(queue));
    if (!device_is_remote()) /* a server cannot tell which addresses are this rank's */
        ERROR_SAYS("host address");
    ERROR_SAYS("add_one");
    SAME_BYTES(block, scratch_zeros(ROWS * ROW_BYTES), ROWS * ROW_BYTES);
    EQUAL(munmap(block, ROWS * ROW_BYTES), 0);
}
