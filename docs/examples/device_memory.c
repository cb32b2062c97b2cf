/* Two ways to have memory that exists only on the device: a kernel allocates it, or a pool does.
 * Prefer the pool, which works on every device and is warm before its first use. */
#include <err.h>
#include <ferry.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 1 << 20, ITERATIONS = 4 };

static const char twice_source[] = "#include <ferry/kernel.h>\n"
                                   "FERRY_KERNEL void twice(FERRY_GLOBAL int16_t *x, uint64_t n)\n"
                                   "{\n"
                                   "    FERRY_FOR(i, n) x[i] *= 2;\n"
                                   "}\n";

/* Separate from the kernel above, because these two build only where kernels have a heap. */
static const char heap_source[] = "#include <ferry/kernel.h>\n"
                                  "#include <stdlib.h>\n"
                                  "FERRY_KERNEL void obtain(uint64_t *address, uint64_t bytes)\n"
                                  "{\n"
                                  "    *address = (uintptr_t)malloc(bytes);\n"
                                  "}\n"
                                  "FERRY_KERNEL void release(void *memory)\n"
                                  "{\n"
                                  "    free(memory);\n"
                                  "}\n";

static int16_t values[COUNT];

static void check(ferry_status status)
{
    if (status != FERRY_OK)
        errx(EXIT_FAILURE, "%s", ferry_error());
}

static void prepare_input(void)
{
    for (int i = 0; i < COUNT; i++)
        values[i] = (int16_t)(i % 1000);
}

static void double_values(ferry_queue *queue, ferry_kernel *twice, ferry_buffer buffer)
{
    check(ferry_write(queue, buffer, 0, values, sizeof values, NULL));
    check(
        ferry_launch(queue, twice, COUNT, FERRY_ARGS(ferry_at(buffer, 0), ferry_u64(COUNT)), NULL));
    check(ferry_read(queue, values, buffer, 0, sizeof values, NULL));
    check(ferry_finish(queue));
}

static void verify(const char *memory, int factor)
{
    for (int i = 0; i < COUNT; i++)
        if (values[i] != i % 1000 * factor)
            errx(EXIT_FAILURE, "%s: wrong value %d at %d", memory, values[i], i);
    printf("%s: %d %d %d ... %d\n", memory, values[0], values[1], values[2], values[COUNT - 1]);
}

static void use_kernel_memory(ferry_device *device, ferry_queue *queue, ferry_kernel *twice)
{
    ferry_kernel *obtain, *release;
    check(ferry_kernel_build(device, heap_source, "obtain", &obtain));
    check(ferry_kernel_build(device, heap_source, "release", &release));

    uint64_t address = 0;
    check(ferry_launch(queue, obtain, 1,
                       FERRY_ARGS(ferry_out(&address, sizeof address), ferry_u64(sizeof values)),
                       NULL));
    check(ferry_finish(queue));
    if (address == 0)
        errx(EXIT_FAILURE, "the device's malloc() has no memory");

    /* The address means nothing on the host. As a buffer, it can be written and read. */
    ferry_buffer buffer;
    check(ferry_adopt(device, address, sizeof values, &buffer));
    prepare_input();
    double_values(queue, twice, buffer);
    verify("kernel's memory", 2);

    check(ferry_free(buffer)); /* drops the handle; the memory is still the kernel's to free */
    check(ferry_launch(queue, release, 1, FERRY_ARGS(ferry_address(address)), NULL));
    check(ferry_finish(queue));
}

static void use_pool_memory(ferry_device *device, ferry_queue *queue, ferry_kernel *twice)
{
    ferry_pool *pool;
    ferry_pool_options options = {.struct_size = sizeof options, .reserve = sizeof values};
    check(ferry_pool_create(device, &options, &pool));
    prepare_input(); /* the pool warms meanwhile */
    check(ferry_wait(ferry_pool_warm(pool), FERRY_FOREVER));

    ferry_buffer buffer;
    check(ferry_alloc(pool, sizeof values, 0, &buffer));
    for (int i = 1; i <= ITERATIONS; i++) {
        double_values(queue, twice, buffer);
        verify("pool's memory", 1 << i);
    }

    ferry_pool_info info = {.struct_size = sizeof info};
    check(ferry_pool_describe(pool, &info));
    printf("device allocations of the pool: %d\n", (int)info.device_allocations);
    check(ferry_free(buffer));
    check(ferry_pool_destroy(pool));
}

int main(void)
{
    ferry_device *device;
    ferry_queue *queue;
    ferry_kernel *twice;
    ferry_device_info info = {.struct_size = sizeof info};
    check(ferry_open(NULL, NULL, &device));
    check(ferry_device_describe(device, &info));
    check(ferry_queue_create(device, NULL, &queue));
    check(ferry_kernel_build(device, twice_source, NULL, &twice));

    const uint64_t needed = FERRY_POINTERS | FERRY_STATICS;
    if ((info.features & needed) == needed)
        use_kernel_memory(device, queue, twice);
    else
        warnx("%s lacks FERRY_POINTERS or FERRY_STATICS: skipping a kernel's malloc()", info.name);
    use_pool_memory(device, queue, twice);

    check(ferry_close(device));
    return EXIT_SUCCESS;
}
