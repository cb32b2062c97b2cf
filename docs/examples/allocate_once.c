/* A loop that gets its memory from the device on every iteration, as an offload with no
 * alloc_if() or free_if() does, and the same loop with the array mapped once. */
#include <err.h>
#include <ferry.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { COUNT = 4 << 20, ITERATIONS = 8 };

static const char source[] = "#include <ferry/kernel.h>\n"
                             "FERRY_KERNEL void add_one(FERRY_GLOBAL uint32_t *x, uint64_t n)\n"
                             "{\n"
                             "    FERRY_FOR(i, n) x[i] += 1;\n"
                             "}\n";

static ferry_device *device;
static ferry_queue *queue;
static ferry_kernel *add_one;
static uint32_t x[COUNT];

static void check(ferry_status status)
{
    if (status != FERRY_OK)
        errx(EXIT_FAILURE, "%s", ferry_error());
}

/* A pool would keep its memory for the next iteration. The trim makes it give that back, as a
 * runtime without one does. */
static void before(void)
{
    for (int i = 0; i < ITERATIONS; i++) {
        check(ferry_launch(queue, add_one, COUNT,
                           FERRY_ARGS(ferry_inout(x, sizeof x), ferry_u64(COUNT)), NULL));
        check(ferry_finish(queue));
        check(ferry_pool_trim(ferry_device_pool(device), 0));
    }
}

/* The array is uploaded once, stays on the device, and is downloaded once. */
static void after(void)
{
    check(ferry_map(queue, FERRY_ARGS(ferry_in(x, sizeof x)), NULL));
    for (int i = 0; i < ITERATIONS; i++)
        check(ferry_launch(queue, add_one, COUNT, FERRY_ARGS(ferry_present(x), ferry_u64(COUNT)),
                           NULL));
    check(ferry_unmap(queue, FERRY_ARGS(ferry_out(x, sizeof x)), NULL));
    check(ferry_finish(queue));
}

static double milliseconds(void)
{
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

/* Uses a device of its own, so that the counts are this loop's alone. */
static void measure(const char *name, void (*loop)(void))
{
    check(ferry_open(NULL, NULL, &device));
    check(ferry_queue_create(device, NULL, &queue));
    check(ferry_kernel_build(device, source, NULL, &add_one));
    for (uint32_t i = 0; i < COUNT; i++)
        x[i] = i;

    double start = milliseconds();
    loop();
    double taken = milliseconds() - start;
    for (uint32_t i = 0; i < COUNT; i++)
        if (x[i] != i + ITERATIONS)
            errx(EXIT_FAILURE, "%s: wrong value %u at %u", name, x[i], i);

    ferry_device_info info = {.struct_size = sizeof info};
    ferry_pool_info pool = {.struct_size = sizeof pool};
    check(ferry_device_describe(device, &info));
    check(ferry_pool_describe(ferry_device_pool(device), &pool));
    printf("%s: device allocations %d, MiB moved %d, ms %.1f\n", name, (int)pool.device_allocations,
           (int)((info.bytes_to_device + info.bytes_to_host) >> 20), taken);
    check(ferry_close(device));
}

int main(void)
{
    measure("before", before);
    measure("after", after);
    return EXIT_SUCCESS;
}
