/* What finding two mappings adds to a launch with 16 arguments. */
#include "bench/harness/measure.h"
#include "bench/harness/workload.h"

#include <sys/param.h>

enum { ARGS = 16, BYTES_PER_LAUNCH = 8 << 10, LAUNCHES_MIN = 1000, TURNS = 8 };

/* The arrays are cubes of these sides, at each of two depths. The box is kept small, so that the
 * kernel's own time hides nothing. */
enum { TO_SIDE = 4, FROM_SIDE = 3, BOX_SIDE = 2, DEPTHS = 2, SUM = 1 };
enum {
    TO_CELLS = DEPTHS * TO_SIDE * TO_SIDE * TO_SIDE,
    FROM_CELLS = DEPTHS * FROM_SIDE * FROM_SIDE * FROM_SIDE,
    BOX_CELLS = DEPTHS * BOX_SIDE * BOX_SIDE * BOX_SIDE
};

/* The kernel of docs/examples/persistent_arrays.c, on integers so that any number of sums is exact.
 */
static const char source[] =
    "#include <ferry/kernel.h>\n"
    "FERRY_KERNEL void combine(FERRY_GLOBAL uint32_t *to, FERRY_GLOBAL const uint32_t *from,\n"
    "    int32_t operation, int32_t nx, int32_t ny, int32_t nz, int32_t depth, int32_t depths,\n"
    "    int32_t to_start, int32_t to_dy, int32_t to_dz, int32_t to_dd,\n"
    "    int32_t from_start, int32_t from_dy, int32_t from_dz, int32_t from_dd)\n"
    "{\n"
    "    FERRY_FOR(i, nx * ny * nz * depths) {\n"
    "        int32_t n = (int32_t)i, x = n % nx, y = n / nx % ny, z = n / nx / ny % nz;\n"
    "        int32_t d = depth + n / nx / ny / nz;\n"
    "        int32_t at = to_start + x + y * to_dy + z * to_dz + d * to_dd;\n"
    "        uint32_t a = to[at];\n"
    "        uint32_t b = from[from_start + x + y * from_dy + z * from_dz + d * from_dd];\n"
    "        to[at] = operation == 0 ? b : operation == 1 ? a + b\n"
    "               : operation == 2 ? (a < b ? a : b) : (a > b ? a : b);\n"
    "    }\n"
    "}\n";

/* Seconds for all of the launches, each of which adds the box at the start of `from` to `to`. */
static double time_launches(ferry_queue *queue, ferry_kernel *combine, ferry_arg to, ferry_arg from,
                            size_t launches)
{
    const int32_t integers[ARGS - 2] = {SUM, BOX_SIDE, BOX_SIDE, BOX_SIDE, 0, DEPTHS,
                                        /* The start and the strides of each side. */
                                        0, TO_SIDE, TO_SIDE * TO_SIDE, TO_CELLS / DEPTHS, 0,
                                        FROM_SIDE, FROM_SIDE * FROM_SIDE, FROM_CELLS / DEPTHS};
    ferry_arg args[ARGS] = {to, from};
    for (size_t i = 2; i < ARGS; i++)
        args[i] = ferry_i32(integers[i - 2]);

    double start = now();
    for (size_t i = 0; i < launches; i++) {
        ferry_signal done;
        must(ferry_launch(queue, combine, BOX_CELLS, args, ARGS, &done));
        must(ferry_wait(done, FERRY_FOREVER));
    }
    return now() - start;
}

static void verify_sums(const uint32_t *to, const uint32_t *from, size_t launches)
{
    for (size_t i = 0; i < TO_CELLS; i++) {
        size_t x = i % TO_SIDE, y = i / TO_SIDE % TO_SIDE, z = i / TO_SIDE / TO_SIDE % TO_SIDE;
        size_t depth = i / (TO_CELLS / DEPTHS);
        uint32_t expected = 0;
        if (x < BOX_SIDE && y < BOX_SIDE && z < BOX_SIDE)
            expected = (uint32_t)launches *
                       from[x + FROM_SIDE * (y + FROM_SIDE * (z + FROM_SIDE * depth))];
        verify_item(i, to[i], expected);
    }
}

static ferry_buffer upload(const struct rig *rig, const void *host, size_t bytes)
{
    ferry_buffer buffer;
    must(ferry_alloc(ferry_device_pool(rig->device), bytes, 0, &buffer));
    must(ferry_write(rig->queue, buffer, 0, host, bytes, NULL));
    return buffer;
}

static void run(const struct rig *rig, struct report *report)
{
    ferry_queue *queue = rig->queue;
    ferry_kernel *combine;
    must(ferry_kernel_build(rig->device, source, NULL, &combine));

    uint32_t to[TO_CELLS] = {0}, fetched[TO_CELLS], from[FROM_CELLS];
    for (uint32_t i = 0; i < FROM_CELLS; i++)
        from[i] = i + 1;
    ferry_buffer to_buffer = upload(rig, to, sizeof to),
                 from_buffer = upload(rig, from, sizeof from);
    must(ferry_map(queue, FERRY_ARGS(ferry_in(to, sizeof to), ferry_in(from, sizeof from)), NULL));
    must(ferry_finish(queue));

    struct figure *plain =
        report_figure(report, "plain", UNIT_SECONDS, "launch and wait, on plain buffers");
    struct figure *mapped =
        report_figure(report, "mapped", UNIT_SECONDS, "launch and wait, on mapped arrays");
    size_t per_turn = MAX(rig->bytes / BYTES_PER_LAUNCH, LAUNCHES_MIN) / TURNS, launches = 0;
    for (int round = WARM_UP; round < rig->rounds; round++) {
        double on_plain = 0, on_mapped = 0;
        for (int turn = 0; turn < TURNS; turn++, launches += per_turn) {
            on_plain += time_launches(queue, combine, ferry_at(to_buffer, 0),
                                      ferry_at(from_buffer, 0), per_turn);
            on_mapped +=
                time_launches(queue, combine, ferry_present(to), ferry_present(from), per_turn);
        }
        figure_record(plain, round, on_plain / (double)(TURNS * per_turn));
        figure_record(mapped, round, on_mapped / (double)(TURNS * per_turn));

        must(ferry_read(queue, fetched, to_buffer, 0, sizeof fetched, NULL));
        must(ferry_update(queue, FERRY_ARGS(ferry_out(to, sizeof to)), NULL));
        must(ferry_finish(queue));
        verify_sums(fetched, from, launches);
        verify_sums(to, from, launches);
    }
    figure_aim(report_ratio(report, "cost", mapped, plain, "mapped / plain"), AT_MOST, 1.3);
}

const struct measure mapped_launch_measure = {
    "mapped-launch", "a launch on mapped arrays, and on plain buffers", run};
