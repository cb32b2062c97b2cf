/* The rules for every call's arguments: `struct_size`, missing options and missing handles. */
#include "support/fixture.h"
#include "support/stream.h"

#include <string.h>

SUITE(arguments);

/* Any of the header's structs, with room for the fields of a later version. */
union sized {
    size_t struct_size;
    ferry_device_options device;
    ferry_kernel_options kernel;
    ferry_pipeline_options pipeline;
    uint8_t bytes[256];
};

static ferry_status open_with(union sized *options)
{
    ferry_device *made;
    ferry_status status = ferry_open(NULL, &options->device, &made);
    return status == FERRY_OK ? ferry_close(made) : status;
}

static ferry_status pool_with(union sized *options)
{
    ferry_pool *made;
    return ferry_pool_create(device, (void *)options, &made);
}

static ferry_status queue_with(union sized *options)
{
    ferry_queue *made;
    return ferry_queue_create(device, (void *)options, &made);
}

static ferry_status kernel_with(union sized *options)
{
    ferry_kernel *made;
    options->kernel.path = scratch_built(TEST_KERNEL_DIR "/portable.c");
    options->kernel.name = "fill";
    return ferry_kernel_create(device, &options->kernel, &made);
}

static ferry_status pipeline_with(union sized *options)
{
    ferry_pipeline *made;
    options->pipeline.stage = stage_nothing;
    return ferry_pipeline_create(&device, 1, &options->pipeline, &made);
}

static const struct {
    ferry_status (*call)(union sized *options);
    size_t size;
} takers[] = {
    {open_with, sizeof(ferry_device_options)},       {pool_with, sizeof(ferry_pool_options)},
    {queue_with, sizeof(ferry_queue_options)},       {kernel_with, sizeof(ferry_kernel_options)},
    {pipeline_with, sizeof(ferry_pipeline_options)},
};

static union sized *zeroed(size_t struct_size)
{
    union sized *made = scratch_zeros(sizeof *made);
    made->struct_size = struct_size;
    return made;
}

Test(arguments, options_without_a_size_are_invalid)
{
    for (size_t i = 0; i < COUNT(takers); i++) {
        GIVES(FERRY_INVALID, takers[i].call(zeroed(0)));
        ERROR_SAYS("struct_size");
    }
}

Test(arguments, options_of_a_later_version_work_until_one_is_set)
{
    for (size_t i = 0; i < COUNT(takers); i++) {
        union sized *options = zeroed(takers[i].size + 16);
        OK(takers[i].call(options));
        options->bytes[takers[i].size + 15] = 1;
        GIVES(FERRY_UNSUPPORTED, takers[i].call(options));
    }
}

Test(arguments, what_lies_beyond_the_size_is_no_option)
{
    for (size_t i = 0; i < COUNT(takers); i++) {
        union sized *options = zeroed(takers[i].size);
        memset(options->bytes + takers[i].size, 0xff, 16);
        OK(takers[i].call(options));
    }
}

enum { DEVICE, POOL, BUFFER, PIPELINE, DESCRIBED };

static ferry_status describe(int what, void *info)
{
    if (what == DEVICE)
        return ferry_device_describe(device, info);
    if (what == POOL)
        return ferry_pool_describe(ferry_device_pool(device), info);
    if (what == BUFFER)
        return ferry_buffer_describe(new_buffer(ferry_device_pool(device), 1), info);
    return ferry_pipeline_describe(
        new_pipeline(SIZED(ferry_pipeline_options, .stage = stage_nothing)), info);
}

Test(arguments, a_description_needs_a_size)
{
    for (int what = 0; what < DESCRIBED; what++) {
        GIVES(FERRY_INVALID, describe(what, zeroed(0)));
        ERROR_SAYS("struct_size");
    }
}

Test(arguments, a_description_stays_inside_the_callers_struct)
{
    const size_t sizes[DESCRIBED] = {sizeof(ferry_device_info), sizeof(ferry_pool_info),
                                     sizeof(ferry_buffer_info), sizeof(ferry_pipeline_info)};
    for (int what = 0; what < DESCRIBED; what++) {
        /* As a program built against this version, or a later one, has it. */
        for (size_t size = sizes[what]; size <= sizes[what] + 16; size += 16) {
            uint32_t *info = scratch_words(64, 0xabababab);
            memcpy(info, &size, sizeof size);
            OK(describe(what, info));
            HOLDS(info[2] != 0xabababab);
            ALL_WORDS(info + size / 4, 64 - size / 4, 0xabababab);
        }
    }
}

Test(arguments, a_missing_handle_or_result_is_invalid)
{
    ferry_pool *pool = ferry_device_pool(device);
    ferry_buffer buffer = new_buffer(pool, 4);
    ferry_queue *made;
    ferry_kernel *kernel;
    GIVES(FERRY_INVALID, ferry_open(NULL, NULL, NULL));
    GIVES(FERRY_INVALID, ferry_device_list(NULL, NULL));
    GIVES(FERRY_INVALID, ferry_device_describe(device, NULL));
    GIVES(FERRY_INVALID, ferry_pool_create(NULL, NULL, &pool));
    GIVES(FERRY_INVALID, ferry_alloc(NULL, 4, 0, &(ferry_buffer){0}));
    GIVES(FERRY_INVALID, ferry_alloc(ferry_device_pool(device), 4, 0, NULL));
    GIVES(FERRY_INVALID, ferry_queue_create(NULL, NULL, &made));
    GIVES(FERRY_INVALID, ferry_finish(NULL));
    GIVES(FERRY_INVALID, ferry_mark(NULL, NULL));
    GIVES(FERRY_INVALID, ferry_write(queue, buffer, 0, NULL, 4, NULL));
    GIVES(FERRY_INVALID, ferry_read(queue, NULL, buffer, 0, 4, NULL));
    GIVES(FERRY_INVALID, ferry_call(queue, NULL, NULL, NULL));
    GIVES(FERRY_INVALID, ferry_launch(queue, NULL, 1, NULL, 0, NULL));
    GIVES(FERRY_INVALID, ferry_kernel_load(device, NULL, "fill", &kernel));
    GIVES(FERRY_INVALID, ferry_pipeline_run(NULL, ferry_from_nothing(1), ferry_to_nothing(), NULL));
    OK(ferry_finish(queue));
}
