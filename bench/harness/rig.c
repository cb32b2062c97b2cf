/* Opens and closes a measure's device. */
#include "bench/harness/rig.h"

#include "bench/common/command.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static ferry_status open_device(struct rig *rig)
{
    rig->options.struct_size = sizeof rig->options;
    ferry_status status = ferry_open(rig->wanted, &rig->options, &rig->device);
    if (status != FERRY_OK)
        return status;

    ferry_device_info info = {.struct_size = sizeof info};
    must(ferry_queue_create(rig->device, NULL, &rig->queue));
    must(ferry_device_describe(rig->device, &info));
    rig->name = info.name;
    rig->worker = info.pid == getpid() ? 0 : (pid_t)info.pid;
    return FERRY_OK;
}

void rig_open(struct rig *rig)
{
    must(open_device(rig));
}

bool rig_try_open(struct rig *rig)
{
    ferry_status status = open_device(rig);
    return status != FERRY_UNAVAILABLE && fits(status);
}

void rig_close(struct rig *rig)
{
    must(ferry_close(rig->device));
}

size_t rig_scale(const struct rig *rig, size_t usual)
{
    return (size_t)ceil((double)usual * (double)rig->bytes / RIG_USUAL_BYTES);
}

void must(ferry_status status)
{
    if (status != FERRY_OK)
        exit(command_report(status));
}

bool fits(ferry_status status)
{
    if (status != FERRY_NO_MEMORY)
        must(status);
    return status == FERRY_OK;
}

void *must_malloc(size_t bytes)
{
    void *memory = malloc(bytes);
    if (memory == NULL)
        exit(
            command_fail(COMMAND_FAILED, "cannot allocate %zu bytes; try a smaller --size", bytes));
    return memory;
}

double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

void sleep_for(double seconds)
{
    struct timespec left = {(time_t)seconds, (long)(fmod(seconds, 1) * 1e9)};
    while (nanosleep(&left, &left) != 0)
        continue;
}
