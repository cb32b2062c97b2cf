/* FERRY_DEBUG=1: poison, redzones, and the list of what was never freed. */
#include "support/fixture.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define WORDS 100
#define BYTES (WORDS * sizeof(uint32_t))

static void set_up(void)
{
    setenv("FERRY_DEBUG", "1", 1);
    fixture_set_up();
}

SUITE_WITH(debug, set_up);

static ferry_buffer labelled(const char *label)
{
    ferry_buffer buffer;
    OK(ferry_alloc_with(ferry_device_pool(device), BYTES,
                        SIZED(ferry_alloc_options, .label = label), &buffer));
    return buffer;
}

static ferry_status run(const char *name, const ferry_arg *args, size_t count)
{
    OK(ferry_queue_reset(queue));
    OK(ferry_launch(queue, portable_kernel(device, name), 1, args, count, NULL));
    return ferry_finish(queue);
}

static ferry_status add_one(ferry_arg words, uint64_t count)
{
    return run("add", FERRY_ARGS(words, ferry_u32(0x01010101), ferry_u64(count)));
}

static int real_stderr;

static void capture_stderr(void)
{
    real_stderr = dup(STDERR_FILENO);
    int file = open(scratch_text("stderr", ""), O_WRONLY | O_APPEND);
    EQUAL(dup2(file, STDERR_FILENO), STDERR_FILENO);
    close(file);
}

static const char *close_and_read_stderr(void)
{
    ferry_status status = close_device(device);
    dup2(real_stderr, STDERR_FILENO);
    close(real_stderr);
    OK(status);
    return scratch_read(scratch_path("stderr"), NULL);
}

static const char *line_about(const char *who, const char *what)
{
    return scratch_format("ferry: a buffer of 400 bytes on %s (%s) was %s\n",
                          device_info(device).name, who, what);
}

Test(debug, an_overrun_fails_the_launch_and_names_the_kernel_and_the_buffer)
{
    require_pooled_buffers();
    ferry_buffer buffer = labelled("weights");
    EQUAL(word_at(buffer, 0), UINT32_MAX);
    EQUAL(word_at(buffer, WORDS - 1), UINT32_MAX);
    OK(add_one(ferry_at(buffer, 0), WORDS));
    GIVES(FERRY_OUT_OF_RANGE, add_one(ferry_at(buffer, 8), WORDS));
    ERROR_SAYS("kernel add wrote past the end of a buffer of 400 bytes (parameter 1, \"weights\"), "
               "at bytes 400 to 407");
    OK(add_one(ferry_at(buffer, 0), WORDS));
    OK(ferry_free(buffer));

    uint32_t *in = scratch_words(WORDS + 1, 1), *out = scratch_words(WORDS + 1, 1);
    OK(run("triple_plus_one",
           FERRY_ARGS(ferry_in(in, BYTES), ferry_out(out, BYTES), ferry_u64(WORDS))));
    GIVES(FERRY_OUT_OF_RANGE,
          run("triple_plus_one",
              FERRY_ARGS(ferry_in(in, BYTES + 4), ferry_out(out, BYTES), ferry_u64(WORDS + 1))));
    ERROR_SAYS("past the end of a buffer of 400 bytes (parameter 2, a host range's copy)");
    GIVES(FERRY_OUT_OF_RANGE, run("accumulate", FERRY_ARGS(ferry_in(in, BYTES), ferry_inout(out, 0),
                                                           ferry_u64(WORDS))));
    ERROR_SAYS("kernel accumulate wrote past the end of a buffer of 0 bytes");

    OK(ferry_queue_reset(queue));
    OK(ferry_map(queue, FERRY_ARGS(ferry_in(in, BYTES)), NULL));
    GIVES(FERRY_OUT_OF_RANGE, add_one(ferry_present(in), WORDS + 1));
    ERROR_SAYS("(parameter 1, a mapping), at bytes 400 to 403");
    OK(ferry_queue_reset(queue));
    OK(ferry_unmap(queue, FERRY_ARGS(ferry_in(in, BYTES)), NULL));
}

Test(debug, a_stray_write_is_not_blamed_on_a_kernel_and_a_freed_buffer_is_poison)
{
    require_pooled_buffers();
    require(FERRY_POINTERS);
    ferry_buffer early = labelled("early"), late = labelled("late"), freed = labelled("freed");
    uint64_t stale = buffer_info(freed).device_address;
    const char *lines =
        scratch_format("%s%s", line_about("\"late\"", "written past the end, at bytes 400 to 403"),
                       line_about("\"freed\"", "written after it was freed, at bytes 8 to 11"));
    OK(add_one(ferry_address(buffer_info(early).device_address - 4), 1));
    GIVES(FERRY_OUT_OF_RANGE, add_one(ferry_at(early, 0), 1));
    ERROR_SAYS("before kernel add began, something wrote before the start");
    ERROR_SAYS("\"early\"), at bytes -4 to -1");
    OK(add_one(ferry_address(buffer_info(late).device_address + BYTES), 1));

    OK(ferry_free(freed));
    ferry_buffer next = labelled(NULL);
    HOLDS(buffer_info(next).device_address != stale);
    uint32_t seen = 0;
    OK(run("accumulate", FERRY_ARGS(ferry_address(stale), ferry_inout(&seen, 4), ferry_u64(1))));
    EQUAL(seen, 0xdddddddd);
    OK(add_one(ferry_address(stale + 8), 1));

    capture_stderr();
    OK(ferry_free(early));
    OK(ferry_free(late));
    OK(ferry_free(next));
    const char *printed = close_and_read_stderr();
    cr_assert_str_eq(printed, lines);
}

Test(debug, close_lists_what_was_never_freed_and_a_pool_still_holds_its_limit)
{
    ferry_pool *pool = new_pool(0, 12 * MIB);
    for (int i = 0; i < 4; i++) /* more than may rest in it */
        OK(ferry_free(new_buffer(pool, 12 * MIB)));
    labelled("forgotten");
    OK(ferry_free(labelled("freed")));
    OK(ferry_map(queue, FERRY_ARGS(ferry_in(scratch_words(WORDS, 1), BYTES)), NULL));
    const char *lines = scratch_format("%s%s", line_about("\"forgotten\"", "never freed"),
                                       line_about("a mapping", "never freed"));
    capture_stderr();
    const char *printed = close_and_read_stderr();
    cr_assert_str_eq(printed, lines);

    setenv("FERRY_DEBUG", "yes", 1);
    GIVES(FERRY_INVALID, ferry_open(NULL, NULL, &(ferry_device *){NULL}));
    ERROR_SAYS("FERRY_DEBUG");
}

Test(debug, a_stderr_whose_reader_has_gone_raises_no_signal)
{
    require_pooled_buffers();
    ferry_buffer overrun = labelled("overrun");
    labelled("forgotten");
    if (device_has(FERRY_HOST_VISIBLE))
        ((char *)buffer_info(overrun).host_address)[BYTES] = 0;
    int ends[2];
    EQUAL(pipe(ends), 0);
    close(ends[0]);
    HOLDS(signal(SIGPIPE, SIG_DFL) != SIG_ERR);
    capture_stderr();
    EQUAL(dup2(ends[1], STDERR_FILENO), STDERR_FILENO);
    close(ends[1]);
    OK(ferry_free(overrun));
    close_and_read_stderr();
}

static ferry_kernel *add;

/* The scratch of each launch takes more than half of the limit. */
static void *launch_often(void *on)
{
    static uint32_t words[MIB / sizeof(uint32_t)];
    ferry_status status = FERRY_OK;
    for (int i = 0; status == FERRY_OK && i < 20; i++)
        status = ferry_launch(on, add, 1,
                              FERRY_ARGS(ferry_in(words, sizeof words), ferry_u32(1), ferry_u64(1)),
                              NULL);
    return (void *)(uintptr_t)(status == FERRY_OK ? ferry_finish(on) : status);
}

Test(debug, a_launch_still_waits_for_the_scratch_of_another_thread)
{
    reopen(SIZED(ferry_device_options, .limit = 2 * MIB - 1));
    add = portable_kernel(device, "add");
    pthread_t threads[2];
    for (size_t i = 0; i < COUNT(threads); i++)
        EQUAL(pthread_create(&threads[i], NULL, launch_often, new_queue(device)), 0);
    for (size_t i = 0; i < COUNT(threads); i++) {
        void *status;
        EQUAL(pthread_join(threads[i], &status), 0);
        EQUAL((uintptr_t)status, FERRY_OK);
    }
}
