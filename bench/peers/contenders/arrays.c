/* Lays the stream's two arrays out in one shared memory file. */
#include "bench/peers/contenders/arrays.h"

#include "bench/common/command.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* From the start of one array to the start of the next. */
static size_t stride(size_t bytes)
{
    return bytes + ARRAY_PAGE;
}

struct workload arrays_map(int memory, size_t bytes)
{
    char *pages =
        mmap(NULL, 2 * stride(bytes), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, memory, 0);
    if (pages == MAP_FAILED)
        exit(command_fail(COMMAND_FAILED, "cannot map a stream of %zu bytes: %m", bytes));
    return (struct workload){.in = (uint32_t *)(pages + ARRAY_OFFSET),
                             .out = (uint32_t *)(pages + stride(bytes) + ARRAY_OFFSET),
                             .items = bytes / sizeof(uint32_t),
                             .bytes = bytes};
}

int arrays_create(size_t bytes)
{
    int memory = memfd_create("stream", 0);
    if (memory < 0 || ftruncate(memory, (off_t)(2 * stride(bytes))) != 0)
        exit(command_fail(COMMAND_FAILED, "cannot make a stream of %zu bytes: %m", bytes));
    struct workload work = arrays_map(memory, bytes);
    workload_place(work.in, work.out, bytes);
    munmap((char *)work.in - ARRAY_OFFSET, 2 * stride(bytes));
    return memory;
}

uint32_t *arrays_place_buffer(void *block)
{
    size_t to_next_page = -(uintptr_t)block % ARRAY_PAGE;
    size_t offset = getenv("BUFFER_LIKE_ARRAYS") != NULL ? ARRAY_OFFSET : 0;
    return (uint32_t *)((char *)block + to_next_page + offset);
}
