/* The functions of work.h. */
#include "work.h"

ferry_device *open_named(const char *name)
{
    ferry_device *device;
    MUST(ferry_open(name, NULL, &device));
    return device;
}

ferry_device_info describe(ferry_device *device)
{
    ferry_device_info info = {.struct_size = sizeof info};
    MUST(ferry_device_describe(device, &info));
    return info;
}

void check_adds(ferry_device *device, uint32_t value)
{
    enum { FEW = 10, ALL = 100000 };
    static uint32_t words[ALL];
    for (uint32_t i = 0; i < ALL; i++)
        words[i] = i;

    ferry_queue *queue;
    ferry_kernel *add;
    MUST(ferry_queue_create(device, NULL, &queue));
    MUST(ferry_kernel_load(device, TEST_KERNEL_DIR "/portable.c", "add", &add));
    const size_t ends[] = {0, FEW, ALL};
    for (size_t i = 0; i < 2; i++) {
        size_t count = ends[i + 1] - ends[i];
        MUST(ferry_launch(queue, add, count,
                          FERRY_ARGS(ferry_inout(words + ends[i], count * sizeof *words),
                                     ferry_u32(value), ferry_u64(count)),
                          NULL));
    }
    MUST(ferry_queue_destroy(queue));
    for (uint32_t i = 0; i < ALL; i++)
        INSIST(words[i] == i + value);
}

ferry_signal start_endless_kernel(ferry_device *device)
{
    ferry_queue *queue;
    ferry_kernel *kernel;
    ferry_signal done;
    MUST(ferry_queue_create(device, NULL, &queue));
    MUST(ferry_kernel_load(device, TEST_KERNEL_DIR "/libc.c", "never_return", &kernel));
    MUST(ferry_launch(queue, kernel, 1, NULL, 0, &done));
    INSIST(ferry_wait(done, 0.02) == FERRY_PENDING);
    return done;
}
