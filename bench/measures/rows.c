/* Times copying many small rows behind a table of pointers, against one block of the same size. */
#include "bench/harness/measure.h"
#include "bench/harness/workload.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    ROWS = 10000,
    ROW_ITEMS = 100,
    ITEMS = ROWS * ROW_ITEMS,
    ROW_BYTES = ROW_ITEMS * sizeof(uint32_t),
    BYTES = ROWS * ROW_BYTES,
    TABLE_BYTES = ROWS * sizeof(uint32_t *),
    BYTES_PER_REPEAT = 16 << 20
};

enum { TO_DEVICE, TO_HOST, MAP_AND_UNMAP, OPERATIONS };
enum { BLOCK, SEPARATE, FORMS };

static const char source[] =
    "#include <ferry/kernel.h>\n"
    "typedef FERRY_GLOBAL uint32_t *row;\n"
    "FERRY_KERNEL void step_rows(FERRY_GLOBAL const row *table, uint64_t rows, uint64_t n,\n"
    "                            uint32_t a, uint32_t b)\n"
    "{\n"
    "    FERRY_FOR(r, rows)\n"
    "        for (uint64_t i = 0; i < n; i++)\n"
    "            table[r][i] = table[r][i] * a + b;\n"
    "}\n";

struct matrix {
    uint32_t **table; /* the host's way to the rows, in either form */
    uint32_t *block;  /* NULL if the rows are separate */
    ferry_arg in, out;
    ferry_kernel *kernel;
    uint32_t seed; /* new for each fill, so that old contents cannot pass */
};

static struct matrix create_block(const struct rig *rig)
{
    uint32_t *block = must_malloc(BYTES), **table = must_malloc(TABLE_BYTES);
    for (size_t r = 0; r < ROWS; r++)
        table[r] = block + r * ROW_ITEMS;
    return (struct matrix){.table = table,
                           .block = block,
                           .in = ferry_in(block, BYTES),
                           .out = ferry_out(block, BYTES),
                           .kernel = light_build(rig->device)};
}

static struct matrix create_separate(const struct rig *rig)
{
    static const ferry_row each = {.bytes = ROW_BYTES};
    uint32_t **table = must_malloc(TABLE_BYTES);
    for (size_t r = 0; r < ROWS; r++)
        table[r] = must_malloc(ROW_BYTES);
    struct matrix matrix = {.table = table,
                            .in = ferry_rows(ferry_in(table, TABLE_BYTES), &each, 1),
                            .out = ferry_rows(ferry_out(table, TABLE_BYTES), &each, 1)};
    must(ferry_kernel_build(rig->device, source, NULL, &matrix.kernel));
    return matrix;
}

static void destroy(struct matrix *matrix)
{
    for (size_t r = 0; r < ROWS && !matrix->block; r++)
        free(matrix->table[r]);
    free(matrix->block);
    free(matrix->table);
}

static void fill(struct matrix *matrix)
{
    matrix->seed += ITEMS;
    for (uint32_t r = 0; r < ROWS; r++)
        for (uint32_t i = 0; i < ROW_ITEMS; i++)
            matrix->table[r][i] = matrix->seed + r * ROW_ITEMS + i;
}

static void step_on_device(ferry_queue *queue, const struct matrix *matrix)
{
    if (matrix->block)
        must(light_launch(queue, matrix->kernel, ferry_present(matrix->block), ITEMS));
    else
        must(ferry_launch(queue, matrix->kernel, ROWS,
                          FERRY_ARGS(ferry_present(matrix->table), ferry_u64(ROWS),
                                     ferry_u64(ROW_ITEMS), ferry_u32(STEP_FACTOR),
                                     ferry_u32(STEP_OFFSET)),
                          NULL));
    must(ferry_finish(queue));
}

static void verify(const struct matrix *matrix)
{
    for (uint32_t r = 0; r < ROWS; r++)
        for (uint32_t i = 0; i < ROW_ITEMS; i++) {
            uint32_t index = r * ROW_ITEMS + i;
            verify_item(index, matrix->table[r][i],
                        (matrix->seed + index) * STEP_FACTOR + STEP_OFFSET);
        }
}

typedef ferry_status table_call(ferry_queue *, const ferry_arg *, size_t, ferry_signal *);

static double time_call(table_call *call, ferry_queue *queue, ferry_arg range)
{
    double start = now();
    must(call(queue, &range, 1, NULL));
    must(ferry_finish(queue));
    return now() - start;
}

/* Adds the time of each operation to `seconds`. The first step's result comes back by an update,
 * and the second's by the unmap. What the map uploaded is checked before the update replaces it. */
static void time_operations(ferry_queue *queue, struct matrix *matrix, double seconds[OPERATIONS])
{
    fill(matrix);
    seconds[MAP_AND_UNMAP] += time_call(ferry_map, queue, matrix->in);
    step_on_device(queue, matrix);
    seconds[TO_HOST] += time_call(ferry_update, queue, matrix->out);
    verify(matrix);

    fill(matrix);
    seconds[TO_DEVICE] += time_call(ferry_update, queue, matrix->in);
    step_on_device(queue, matrix);
    seconds[MAP_AND_UNMAP] += time_call(ferry_unmap, queue, matrix->out);
    verify(matrix);
}

static void compare(const struct rig *rig, struct figure *figures[FORMS][OPERATIONS])
{
    struct matrix matrices[FORMS] = {
        [BLOCK] = create_block(rig), [SEPARATE] = create_separate(rig)};
    size_t repeats = MAX(rig->bytes / BYTES_PER_REPEAT, 1);
    for (int round = WARM_UP; round < rig->rounds; round++) {
        double seconds[FORMS][OPERATIONS] = {0};
        for (size_t repeat = 0; repeat < repeats; repeat++)
            for (int form = 0; form < FORMS; form++)
                time_operations(rig->queue, &matrices[form], seconds[form]);
        for (int form = 0; form < FORMS; form++)
            for (int op = 0; op < OPERATIONS; op++)
                figure_record(figures[form][op], round, seconds[form][op] / (double)repeats);
    }
    for (int form = 0; form < FORMS; form++)
        destroy(&matrices[form]);
}

static void run(const struct rig *rig, struct report *report)
{
    static const struct {
        const char *block, *rows, *cost, *label, *cost_label;
    } names[OPERATIONS] = {{"block_to_device", "rows_to_device", "cost_to_device",
                            "update to the device", "rows / block, to the device"},
                           {"block_to_host", "rows_to_host", "cost_to_host", "update to the host",
                            "rows / block, to the host"},
                           {"block_map_unmap", "rows_map_unmap", "cost_map_unmap", "map and unmap",
                            "rows / block, map and unmap"}};

    ferry_device_info info = {.struct_size = sizeof info};
    must(ferry_device_describe(rig->device, &info));
    struct figure *figures[FORMS][OPERATIONS];
    for (int op = 0; op < OPERATIONS; op++) {
        size_t bytes = op == MAP_AND_UNMAP ? 2 * BYTES : BYTES;
        figures[BLOCK][op] =
            report_timing(report, names[op].block, bytes, "one block, %s", names[op].label);
        figures[SEPARATE][op] =
            report_timing(report, names[op].rows, bytes, "rows, %s", names[op].label);
        for (int form = 0; form < FORMS && !(info.features & FERRY_POINTERS); form++)
            figure_give_up(figures[form][op], "the device cannot hold a table of pointers");
    }
    if (info.features & FERRY_POINTERS)
        compare(rig, figures);

    for (int op = 0; op < OPERATIONS; op++) {
        struct figure *cost = report_ratio(report, names[op].cost, figures[SEPARATE][op],
                                           figures[BLOCK][op], names[op].cost_label);
        if (op != MAP_AND_UNMAP)
            figure_aim(cost, AT_MOST, 3);
    }
}

const struct measure rows_measure = {"rows", "10,000 separate rows of 400 bytes, and one block",
                                     run};
