/* Small launches on two arrays that stay on the device. Each combines a 3-D box of one array into
 * the other, at several depths, with no allocation and no transfer.
 *
 * Run it with FERRY_REPORT=1 to see what the launches and the transfers cost. */
#include <err.h>
#include <ferry.h>
#include <stdio.h>
#include <stdlib.h>

enum operation { COPY, SUM, MINIMUM, MAXIMUM, OPERATIONS };
enum { DEPTHS = 4, NX = 6, NY = 5, NZ = 3 }; /* of both arrays; of the box */

/* Indexed [depth][z][y][x], and of different shapes. */
static float to[DEPTHS][8][9][10], expected[DEPTHS][8][9][10], from[DEPTHS][5][7][13];

static const char source[] =
    "#include <ferry/kernel.h>\n"
    "FERRY_KERNEL void combine(FERRY_GLOBAL float *to, FERRY_GLOBAL const float *from,\n"
    "    int32_t operation, int32_t nx, int32_t ny, int32_t nz, int32_t depth, int32_t depths,\n"
    "    int32_t to_start, int32_t to_dy, int32_t to_dz, int32_t to_dd,\n"
    "    int32_t from_start, int32_t from_dy, int32_t from_dz, int32_t from_dd)\n"
    "{\n"
    "    FERRY_FOR(i, nx * ny * nz * depths) {\n"
    "        int32_t n = (int32_t)i, x = n % nx, y = n / nx % ny, z = n / nx / ny % nz;\n"
    "        int32_t d = depth + n / nx / ny / nz;\n"
    "        int32_t at = to_start + x + y * to_dy + z * to_dz + d * to_dd;\n"
    "        float a = to[at], b = from[from_start + x + y * from_dy + z * from_dz + d * "
    "from_dd];\n"
    "        to[at] = operation == 0 ? b : operation == 1 ? a + b\n"
    "               : operation == 2 ? (a < b ? a : b) : (a > b ? a : b);\n"
    "    }\n"
    "}\n";

static void check(ferry_status status)
{
    if (status != FERRY_OK)
        errx(EXIT_FAILURE, "%s", ferry_error());
}

/* The box at (1, 2, 1) of `from` goes to (x, y, z) of `to`, at `depths` depths from `depth` on. */
struct step {
    enum operation operation;
    int x, y, z, depth, depths;
};

static void launch(ferry_queue *queue, ferry_kernel *combine, struct step step)
{
    const ferry_arg args[] = {
        ferry_present(to), ferry_present(from), ferry_i32((int32_t)step.operation),
        /* The box. */
        ferry_i32(NX), ferry_i32(NY), ferry_i32(NZ), ferry_i32(step.depth), ferry_i32(step.depths),
        /* Where it starts in `to`, and the strides of y, z and depth. */
        ferry_i32(step.x + 10 * (step.y + 9 * step.z)), ferry_i32(10), ferry_i32(10 * 9),
        ferry_i32(10 * 9 * 8),
        /* The same for `from`. */
        ferry_i32(1 + 13 * (2 + 7 * 1)), ferry_i32(13), ferry_i32(13 * 7), ferry_i32(13 * 7 * 5)};
    uint64_t cells = NX * NY * NZ * (uint64_t)step.depths;
    check(ferry_launch(queue, combine, cells, args, sizeof args / sizeof *args, NULL));
}

static void plain_loop(struct step step)
{
    for (int d = step.depth; d < step.depth + step.depths; d++)
        for (int z = 0; z < NZ; z++)
            for (int y = 0; y < NY; y++)
                for (int x = 0; x < NX; x++) {
                    float *cell = &expected[d][step.z + z][step.y + y][step.x + x];
                    float a = *cell, b = from[d][1 + z][2 + y][1 + x];
                    float results[OPERATIONS] = {b, a + b, a < b ? a : b, a > b ? a : b};
                    *cell = results[step.operation];
                }
}

static void fill(float *cells, size_t bytes, size_t factor)
{
    for (size_t i = 0; i < bytes / sizeof *cells; i++)
        cells[i] = (float)(i * factor % 101);
}

static void verify(const float *cells, const float *right, size_t bytes)
{
    for (size_t i = 0; i < bytes / sizeof *cells; i++)
        if (cells[i] != right[i])
            errx(EXIT_FAILURE, "wrong value %g at %zu: a plain loop gives %g", cells[i], i,
                 right[i]);
    puts("equal to a plain loop");
}

static void print_totals(const char *when, ferry_device *device, ferry_queue *queue)
{
    ferry_device_info info = {.struct_size = sizeof info};
    ferry_pool_info pool = {.struct_size = sizeof pool};
    check(ferry_finish(queue));
    check(ferry_device_describe(device, &info));
    check(ferry_pool_describe(ferry_device_pool(device), &pool));
    printf("%s: %d launches, %d bytes in, %d bytes out, at most %zu bytes in buffers\n", when,
           (int)info.launches, (int)info.bytes_to_device, (int)info.bytes_to_host, pool.peak);
}

int main(void)
{
    ferry_device *device;
    ferry_queue *queue;
    ferry_kernel *combine;
    check(ferry_open(NULL, NULL, &device));
    check(ferry_queue_create(device, NULL, &queue));
    check(ferry_kernel_build(device, source, NULL, &combine));

    fill((float *)from, sizeof from, 37);
    fill((float *)to, sizeof to, 59);
    fill((float *)expected, sizeof expected, 59);
    check(ferry_map(queue, FERRY_ARGS(ferry_in(to, sizeof to), ferry_in(from, sizeof from)), NULL));
    print_totals("mapped", device, queue);

    for (int depth = 0; depth < DEPTHS; depth++)
        for (int operation = COPY; operation < OPERATIONS; operation++) {
            struct step step = {
                (enum operation)operation,  .x = operation, .y = depth,
                .z = operation + depth / 2, .depth = depth, .depths = DEPTHS - depth};
            launch(queue, combine, step);
            plain_loop(step);
        }
    print_totals("computed", device, queue);

    check(ferry_unmap(queue, FERRY_ARGS(ferry_out(to, sizeof to), ferry_nocopy(from, sizeof from)),
                      NULL));
    print_totals("unmapped", device, queue);
    verify((float *)to, (float *)expected, sizeof to);

    check(ferry_close(device));
    return EXIT_SUCCESS;
}
