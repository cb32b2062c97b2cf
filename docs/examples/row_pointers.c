/* A matrix behind a table of row pointers, mapped once and used by many launches. Each row has its
 * own alignment and its own section to copy; the rows are separate, or lie in one block.
 *
 * Without ferry_rows() the table would go as plain bytes, and the kernel would follow the host's
 * addresses. On the process device that is FERRY_DEVICE_LOST, with a message that says so. */
#include <err.h>
#include <ferry.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 4, COLUMNS = 100, ROW_BYTES = COLUMNS * sizeof(float), LAUNCHES = 1000 };

/* Rows 1 and 2 are copied without their first and last elements. */
static const ferry_row shapes[ROWS] = {
    {ROW_BYTES, .align = 2048},
    {ROW_BYTES, .align = 4096, .section_offset = sizeof(float),
     .section_bytes = 98 * sizeof(float)},
    {ROW_BYTES, .align = 8192, .section_offset = sizeof(float),
     .section_bytes = 98 * sizeof(float)},
    {ROW_BYTES, .align = 8},
};

static const char source[] =
    "#include <ferry/kernel.h>\n"
    "typedef FERRY_GLOBAL float *row;\n"
    "FERRY_KERNEL void add_one(FERRY_GLOBAL const row *table, uint64_t rows, uint64_t columns)\n"
    "{\n"
    "    FERRY_FOR(i, rows * columns) {\n"
    "        uint64_t r = i / columns, c = i % columns, edge = r == 1 || r == 2;\n"
    "        if (c >= edge && c < columns - edge)\n"
    "            table[r][c] += 1;\n"
    "    }\n"
    "}\n"
    "FERRY_KERNEL void locate(FERRY_GLOBAL const row *table, uint64_t rows,\n"
    "                         FERRY_GLOBAL uint64_t *addresses)\n"
    "{\n"
    "    FERRY_FOR(r, rows) addresses[r] = (uint64_t)table[r];\n"
    "}\n";

static ferry_device *device;
static ferry_queue *queue;
static ferry_kernel *add_one, *locate;

static void check(ferry_status status)
{
    if (status != FERRY_OK)
        errx(EXIT_FAILURE, "%s", ferry_error());
}

static uint64_t bytes_moved(void)
{
    ferry_device_info info = {.struct_size = sizeof info};
    check(ferry_finish(queue));
    check(ferry_device_describe(device, &info));
    return info.bytes_to_device + info.bytes_to_host;
}

static void verify_row(int r, const float *row, uint64_t device_address)
{
    if (device_address % shapes[r].align != 0)
        errx(EXIT_FAILURE, "wrong alignment of row %d", r);
    for (int c = 0; c < COLUMNS; c++) {
        int stayed = shapes[r].section_bytes > 0 && (c == 0 || c == COLUMNS - 1);
        if (row[c] != (float)(stayed ? r : r + LAUNCHES))
            errx(EXIT_FAILURE, "wrong value %g in row %d, column %d", row[c], r, c);
    }
    printf("  row %d, aligned to %zu: %g %g ... %g %g\n", r, shapes[r].align, row[0], row[1],
           row[COLUMNS - 2], row[COLUMNS - 1]);
}

static void compute(float **table)
{
    float *original[ROWS];
    memcpy(original, table, sizeof original);
    for (int r = 0; r < ROWS; r++)
        for (int c = 0; c < COLUMNS; c++)
            table[r][c] = (float)r;

    size_t table_bytes = ROWS * sizeof(float *);
    check(
        ferry_map(queue, FERRY_ARGS(ferry_rows(ferry_in(table, table_bytes), shapes, ROWS)), NULL));

    uint64_t before = bytes_moved();
    for (int i = 0; i < LAUNCHES; i++)
        check(ferry_launch(queue, add_one, ROWS * COLUMNS,
                           FERRY_ARGS(ferry_present(table), ferry_u64(ROWS), ferry_u64(COLUMNS)),
                           NULL));
    printf("  %d launches moved %d bytes\n", LAUNCHES, (int)(bytes_moved() - before));

    uint64_t addresses[ROWS];
    check(ferry_launch(
        queue, locate, ROWS,
        FERRY_ARGS(ferry_present(table), ferry_u64(ROWS), ferry_out(addresses, sizeof addresses)),
        NULL));

    /* Fetch with the same sections. A plain ferry_out() of row 1 would also bring back its two
     * edges, which were never uploaded and so are zeros. */
    check(ferry_update(queue, FERRY_ARGS(ferry_rows(ferry_out(table, table_bytes), shapes, ROWS)),
                       NULL));
    check(ferry_finish(queue));
    if (memcmp(original, table, sizeof original) != 0)
        errx(EXIT_FAILURE, "wrong pointers in the host's table");
    for (int r = 0; r < ROWS; r++)
        verify_row(r, table[r], addresses[r]);

    /* Each row is a mapping like any other. One unmap of ferry_rows() would end them all. */
    for (int r = 0; r < ROWS; r++)
        check(ferry_unmap(queue, FERRY_ARGS(ferry_nocopy(table[r], ROW_BYTES)), NULL));
    check(ferry_unmap(queue, FERRY_ARGS(ferry_nocopy(table, table_bytes)), NULL));
}

static void use_separate_rows(void)
{
    float *table[ROWS];
    for (int r = 0; r < ROWS; r++)
        if (!(table[r] = malloc(ROW_BYTES)))
            err(EXIT_FAILURE, "malloc");
    puts("separate rows");
    compute(table);
    for (int r = 0; r < ROWS; r++)
        free(table[r]);
}

/* Rows inside a mapping keep their places in it, so the block's pitch gives their alignment. */
static void use_one_block(void)
{
    static float block[ROWS][8192 / sizeof(float)];
    float *table[ROWS] = {block[0], block[1], block[2], block[3]};
    ferry_arg whole = ferry_aligned(ferry_nocopy(block, sizeof block), sizeof block[0]);
    puts("one block");
    check(ferry_map(queue, &whole, 1, NULL));
    compute(table);
    check(ferry_unmap(queue, &whole, 1, NULL));
}

int main(void)
{
    ferry_device_info info = {.struct_size = sizeof info};
    check(ferry_open(NULL, NULL, &device));
    check(ferry_device_describe(device, &info));
    if (!(info.features & FERRY_POINTERS))
        errx(EXIT_FAILURE, "%s lacks FERRY_POINTERS, so it cannot hold a table of rows", info.name);
    check(ferry_queue_create(device, NULL, &queue));
    check(ferry_kernel_build(device, source, "add_one", &add_one));
    check(ferry_kernel_build(device, source, "locate", &locate));

    use_separate_rows();
    use_one_block();

    ferry_pool_info pool = {.struct_size = sizeof pool};
    check(ferry_finish(queue));
    check(ferry_pool_describe(ferry_device_pool(device), &pool));
    printf("%d buffers are left\n", (int)pool.buffers);
    check(ferry_close(device));
    return EXIT_SUCCESS;
}
