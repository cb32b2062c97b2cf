/* The limits of docs/reference/guarantees.md: the limit itself works, and one more is refused by
 * name. */
#include "stress.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void set_up(void)
{
    setenv("FERRY_DEVICE", "process", 1);
    fixture_set_up();
}

TestSuite(stated_limits, .init = set_up, .fini = fixture_tear_down, .timeout = 900);

/* A kernel that stores its last parameter through its first. */
static char *kernel_of(size_t parameters)
{
    char *text = scratch_zeros(8 * KIB);
    char *end = stpcpy(text, "#include <ferry/kernel.h>\nFERRY_KERNEL void k(FERRY_GLOBAL int *to");
    for (size_t i = 1; i < parameters; i++)
        end += sprintf(end, ", int p%zu", i);
    sprintf(end, ") { *to = p%zu; }", parameters - 1);
    return text;
}

Test(stated_limits, parameters_and_arguments)
{
    ferry_kernel *kernel;
    GIVES(FERRY_UNSUPPORTED, ferry_kernel_build(device, kernel_of(256), NULL, &kernel));
    ERROR_SAYS("255");
    OK(ferry_kernel_build(device, kernel_of(255), NULL, &kernel));

    ferry_buffer result = new_words(device, 1, 0);
    ferry_arg *args = scratch_zeros(1025 * sizeof *args);
    for (int32_t i = 0; i < 1025; i++)
        args[i] = i == 0 ? ferry_at(result, 0) : i < 255 ? ferry_i32(i) : ferry_uses(result);
    OK(ferry_launch(queue, kernel, 1, args, 1024, NULL));
    EQUAL(word_at(result, 0), 254);
    GIVES(FERRY_INVALID, ferry_launch(queue, kernel, 1, args, 1025, NULL));
    ERROR_SAYS("the most is 1024");
    args[255] = ferry_i32(255);
    GIVES(FERRY_INVALID, ferry_launch(queue, kernel, 1, args, 256, NULL));
    ERROR_SAYS("takes 255 arguments");
}

Test(stated_limits, the_size_of_a_source)
{
#ifdef TEST_SANITIZED
    cr_skip_test("not under a sanitizer, where its texts of 64 MiB take too long");
#endif
    ferry_kernel *kernel;
    char *text = memset(scratch_zeros(64 * MIB + 2), ' ', 64 * MIB + 1), *code = kernel_of(2);
    memcpy(text, code, strlen(code));
    GIVES(FERRY_INVALID, ferry_kernel_build(device, text, NULL, &kernel));
    ERROR_SAYS("67108864 bytes");

    char *path = scratch_text("large.c", code);
    EQUAL(truncate(path, (off_t)(1024 * GIB)), 0);
    GIVES(FERRY_INVALID, ferry_kernel_load(device, path, NULL, &kernel));
    ERROR_SAYS("67108864 bytes");

    text[stress_length(MIB, 64 * MIB)] = '\0';
    OK(ferry_kernel_build(device, text, NULL, &kernel));
}

static ferry_status do_nothing(ferry_chunk *chunk, void *user)
{
    (void)chunk;
    (void)user;
    return FERRY_OK;
}

static ferry_status create_pipeline(size_t count, size_t depth)
{
    ferry_device *devices[1025];
    for (size_t i = 0; i < count; i++)
        devices[i] = device;
    ferry_pipeline *pipeline;
    ferry_status status = ferry_pipeline_create(
        devices, count,
        SIZED(ferry_pipeline_options, .stage = do_nothing, .chunk_items = 64, .depth = depth),
        &pipeline);
    return status == FERRY_OK ? ferry_pipeline_destroy(pipeline) : status;
}

Test(stated_limits, alignment_cores_and_the_shape_of_a_pipeline)
{
    ferry_buffer buffer;
    OK(ferry_alloc(ferry_device_pool(device), 1, 2 * MIB, &buffer));
    GIVES(FERRY_UNSUPPORTED, ferry_alloc(ferry_device_pool(device), 1, 4 * MIB, &buffer));
    ERROR_SAYS("the most is 2097152");

    ferry_device *other;
    OK(close_device(open_device(SIZED(ferry_device_options, .cores = 4096))));
    GIVES(FERRY_INVALID, ferry_open(NULL, SIZED(ferry_device_options, .cores = 4097), &other));
    ERROR_SAYS("the most is 4096");

    OK(create_pipeline(1, 1024));
    GIVES(FERRY_INVALID, create_pipeline(1, 1025));
    ERROR_SAYS("1024");
    OK(create_pipeline(1024, 1));
    GIVES(FERRY_INVALID, create_pipeline(1025, 1));
    ERROR_SAYS("1 to 1024 devices");
}

struct cell {
    struct cell *next;
};

static const ferry_layout layout;
static const ferry_member next = {FERRY_MEMBER(struct cell, next), .layout = &layout};
static const ferry_layout layout = {sizeof(struct cell), &next, 1};

Test(stated_limits, a_deep_copy_counts_pointers_and_not_levels)
{
    size_t levels = stress_length(10000, 1000000);
    struct cell *cells = scratch_zeros(2 * levels * sizeof *cells);
    for (size_t i = 1; i < levels; i++)
        cells[2 * (i - 1)].next = &cells[2 * i];
    OK(ferry_map(queue, FERRY_ARGS(ferry_deep(ferry_in(cells, sizeof *cells), &layout)), NULL));
    OK(ferry_finish(queue));
    OK(ferry_lookup(device, &cells[2 * (levels - 1)], NULL, NULL));

    /* It has no access, so the refusal comes before any of it is read. */
    size_t bytes = (GIB + 1) * sizeof(void *);
    void *table = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    HOLDS(table != MAP_FAILED);
    ferry_arg rows = ferry_rows(ferry_in(table, bytes), &(ferry_row){.bytes = 8}, 1);
    GIVES(FERRY_INVALID, ferry_map(queue, &rows, 1, NULL));
    ERROR_SAYS("1073741824 pointers");
    munmap(table, bytes);
}

Test(stated_limits, pools_and_so_devices)
{
    if (!stress_is_long())
        cr_skip_test("only in the long form: it takes 4,000 pools");
    ferry_device *devices[100], *another;
    for (size_t i = 0; i < COUNT(devices); i++)
        OK(ferry_open("process", NULL, &devices[i]));

    ferry_pool *pool, *last = NULL;
    size_t count = 1 + COUNT(devices);
    for (; count < 5000 && ferry_pool_create(device, NULL, &pool) == FERRY_OK; count++)
        last = pool;
    ERROR_SAYS("4,000 pools");
    HOLDS(count >= 4000 && count < 5000);
    GIVES(FERRY_NO_MEMORY, ferry_open("host", NULL, &another));
    ERROR_SAYS("4,000 pools");
    OK(ferry_pool_destroy(last));
    OK(ferry_open("host", NULL, &another));

    OK(ferry_close(another));
    for (size_t i = 0; i < COUNT(devices); i++)
        OK(ferry_close(devices[i]));
    stress_report("%zu pools, on %zu devices", count, 1 + COUNT(devices));
}
