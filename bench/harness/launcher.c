/* Each launch adds its arguments to a total on the device, which the host can predict. */
#include "bench/harness/launcher.h"

#include "bench/harness/workload.h"

/* Weighs each argument differently, so that one lost or out of place shows in the total. */
static const char source[] =
    "#include <ferry/kernel.h>\n"
    "FERRY_KERNEL void tally(FERRY_GLOBAL uint64_t *total, uint64_t a, uint64_t b, uint64_t c,\n"
    "                        uint64_t d, uint64_t e, uint64_t f, uint64_t g, uint64_t h,\n"
    "                        uint64_t i, uint64_t j, uint64_t k, uint64_t l, uint64_t m,\n"
    "                        uint64_t n, uint64_t o)\n"
    "{\n"
    "    *total += a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j +\n"
    "              11 * k + 12 * l + 13 * m + 14 * n + 15 * o;\n"
    "}\n";

/* Not zero, which fresh memory would hold even if the write were lost. */
static const uint64_t first_total = UINT64_MAX;

struct launcher launcher_create(const struct rig *rig)
{
    struct launcher launcher = {.queue = rig->queue};
    must(ferry_kernel_build(rig->device, source, NULL, &launcher.tally));
    must(ferry_alloc(ferry_device_pool(rig->device), sizeof first_total, 0, &launcher.total));
    must(ferry_write(rig->queue, launcher.total, 0, &first_total, sizeof first_total, NULL));

    launcher.args[0] = ferry_at(launcher.total, 0);
    for (uint64_t i = 1; i < LAUNCHER_ARGS; i++) {
        uint64_t value = i << 32 | i;
        launcher.args[i] = ferry_u64(value);
        launcher.added += i * value;
    }
    return launcher;
}

void launcher_destroy(struct launcher *launcher)
{
    must(ferry_free(launcher->total));
}

void launcher_wait_for_each(struct launcher *launcher, size_t launches)
{
    for (size_t i = 0; i < launches; i++) {
        ferry_signal done;
        must(ferry_launch(launcher->queue, launcher->tally, 1, launcher->args, LAUNCHER_ARGS,
                          &done));
        must(ferry_wait(done, FERRY_FOREVER));
    }
    launcher->launches += launches;
}

void launcher_back_to_back(struct launcher *launcher, size_t launches)
{
    for (size_t i = 0; i < launches; i++)
        must(
            ferry_launch(launcher->queue, launcher->tally, 1, launcher->args, LAUNCHER_ARGS, NULL));
    must(ferry_finish(launcher->queue));
    launcher->launches += launches;
}

void launcher_verify(const struct launcher *launcher)
{
    uint64_t total;
    must(ferry_read(launcher->queue, &total, launcher->total, 0, sizeof total, NULL));
    must(ferry_finish(launcher->queue));
    verify_item(0, total, first_total + launcher->launches * launcher->added);
}
