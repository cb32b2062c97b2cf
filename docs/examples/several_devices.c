/* One host array mapped on three devices. Each has its own copy of the array, and its own static
 * variables, in which a kernel keeps a struct that it allocated. */
#include <err.h>
#include <ferry.h>
#include <stdio.h>
#include <stdlib.h>

enum { DEVICES = 3, COUNT = 8 };

/* These kernels are serial, so they are launched with 1 item. */
static const char source[] =
    "#include <ferry/kernel.h>\n"
    "#include <stdio.h>\n"
    "#include <stdlib.h>\n"
    "static struct state { int32_t number, calls; } *state;\n"
    "FERRY_KERNEL void start(int32_t number)\n"
    "{\n"
    "    if (!(state = calloc(1, sizeof *state)))\n"
    "        abort();\n"
    "    state->number = number;\n"
    "}\n"
    "FERRY_KERNEL void step(FERRY_GLOBAL float *x, uint64_t n)\n"
    "{\n"
    "    for (uint64_t i = 0; i < n; i++)\n"
    "        x[i] += 10 * (state->number + 1);\n"
    "    printf(\"device %d: call %d, x[0] = %g\\n\", state->number, ++state->calls, x[0]);\n"
    "}\n"
    "FERRY_KERNEL void stop(void)\n"
    "{\n"
    "    free(state);\n"
    "}\n";

struct unit {
    ferry_device *device;
    ferry_queue *queue;
    ferry_kernel *start, *step, *stop;
};

static float x[COUNT] = {0, 1, 2, 3, 4, 5, 6, 7};

static void check(ferry_status status)
{
    if (status != FERRY_OK)
        errx(EXIT_FAILURE, "%s", ferry_error());
}

static void open_unit(struct unit *unit, int number)
{
    /* Each open is another device, even of the same GPU. */
    ferry_device_info info = {.struct_size = sizeof info};
    check(ferry_open(NULL, NULL, &unit->device));
    check(ferry_device_describe(unit->device, &info));
    if (!(info.features & FERRY_STATICS))
        errx(EXIT_FAILURE, "%s lacks FERRY_STATICS, which these kernels need", info.name);

    check(ferry_queue_create(unit->device, NULL, &unit->queue));
    check(ferry_kernel_build(unit->device, source, "start", &unit->start));
    check(ferry_kernel_build(unit->device, source, "step", &unit->step));
    check(ferry_kernel_build(unit->device, source, "stop", &unit->stop));
    check(ferry_launch(unit->queue, unit->start, 1, FERRY_ARGS(ferry_i32(number)), NULL));
    check(ferry_map(unit->queue, FERRY_ARGS(ferry_in(x, sizeof x)), NULL));
}

static void use_unit(const struct unit *unit, int number)
{
    ferry_signal done;
    check(ferry_launch(unit->queue, unit->step, 1, FERRY_ARGS(ferry_present(x), ferry_u64(COUNT)),
                       &done));
    check(ferry_wait(done, FERRY_FOREVER));

    /* The kernel's output has appeared. Flush ours too, before the next kernel prints. */
    printf("host: device %d is done\n", number);
    fflush(stdout);
}

static void close_unit(const struct unit *unit, int number)
{
    ferry_device_info info = {.struct_size = sizeof info};
    check(ferry_unmap(unit->queue, FERRY_ARGS(ferry_out(x, sizeof x)), NULL));
    check(ferry_launch(unit->queue, unit->stop, 1, NULL, 0, NULL));
    check(ferry_finish(unit->queue));
    check(ferry_device_describe(unit->device, &info));

    for (int i = 0; i < COUNT; i++)
        if (x[i] != (float)(i + 20 * (number + 1)))
            errx(EXIT_FAILURE, "wrong value %g at %d from device %d", x[i], i, number);
    printf("copy %d: %g ... %g, after %d bytes in and %d out\n", number, x[0], x[COUNT - 1],
           (int)info.bytes_to_device, (int)info.bytes_to_host);
    check(ferry_close(unit->device));
}

int main(void)
{
    struct unit units[DEVICES];
    for (int i = 0; i < DEVICES; i++)
        open_unit(&units[i], i);
    for (int i = DEVICES - 1; i >= 0; i--)
        use_unit(&units[i], i);
    for (int i = 0; i < DEVICES; i++)
        use_unit(&units[i], i);
    for (int i = 0; i < DEVICES; i++)
        close_unit(&units[i], i);
    return EXIT_SUCCESS;
}
