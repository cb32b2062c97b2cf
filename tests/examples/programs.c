/* Runs each example, and compares all that it prints. $FERRY_TEST_LAUNCHER, if it is set, is the
 * command that starts them. */
#include "support/fixture.h"
#include "support/shell.h"

#include <stdlib.h>

/* The shell forgets FERRY_DEVICE. The fixture's device is there to say what that one can do. */
static void set_up(void)
{
    fixture_set_up();
    shell_enter();
    EQUAL(setenv("FERRY_DEVICE", device_info(device).name, 1), 0);
}

SUITE_WITH(example, set_up);

#define RUN "${FERRY_TEST_LAUNCHER:+\"$FERRY_TEST_LAUNCHER\"} "

#define POOL_LINES                                                                                 \
    "pool's memory: 0 2 4 ... 1150\n"                                                              \
    "pool's memory: 0 4 8 ... 2300\n"                                                              \
    "pool's memory: 0 8 16 ... 4600\n"                                                             \
    "pool's memory: 0 16 32 ... 9200\n"                                                            \
    "device allocations of the pool: 1\n"

Test(example, values_are_doubled_in_a_kernels_memory_and_in_a_pools)
{
    require(FERRY_POINTERS | FERRY_STATICS);
    PRINTS(RUN "device_memory", "kernel's memory: 0 2 4 ... 1150\n" POOL_LINES);
}

#define ROW_LINES                                                                                  \
    "  1000 launches moved 0 bytes\n"                                                              \
    "  row 0, aligned to 2048: 1000 1000 ... 1000 1000\n"                                          \
    "  row 1, aligned to 4096: 1 1001 ... 1001 1\n"                                                \
    "  row 2, aligned to 8192: 2 1002 ... 1002 2\n"                                                \
    "  row 3, aligned to 8: 1003 1003 ... 1003 1003\n"

Test(example, rows_keep_their_alignment_their_edges_and_their_table)
{
    require(FERRY_POINTERS);
    PRINTS(RUN "row_pointers",
           "separate rows\n" ROW_LINES "one block\n" ROW_LINES "0 buffers are left\n");
}

/* The arrays are of 11,520 and 7,280 bytes. */
Test(example, launches_on_persistent_arrays_make_no_buffer_and_move_nothing)
{
    PRINTS(
        RUN "persistent_arrays",
        "mapped: 0 launches, 18800 bytes in, 0 bytes out, at most 18800 bytes in buffers\n"
        "computed: 16 launches, 18800 bytes in, 0 bytes out, at most 18800 bytes in buffers\n"
        "unmapped: 16 launches, 18800 bytes in, 11520 bytes out, at most 18800 bytes in buffers\n"
        "equal to a plain loop\n");
}

Test(example, the_report_shows_times_and_bytes_each_way)
{
    PRINTS("FERRY_REPORT=1 " RUN "persistent_arrays 2> report | tail -1",
           "equal to a plain loop\n");
    PRINTS("grep -cE 'count +to device +to host +host time +device time' report", "1\n");
    PRINTS("grep -cE 'combine +16 ' report", "1\n");
}

Test(example, each_device_has_its_own_copy_and_state_and_prints_before_the_wait_returns)
{
    require(FERRY_STATICS);
    const char *lines = "device 2: call 1, x[0] = 30\nhost: device 2 is done\n"
                        "device 1: call 1, x[0] = 20\nhost: device 1 is done\n"
                        "device 0: call 1, x[0] = 10\nhost: device 0 is done\n"
                        "device 0: call 2, x[0] = 20\nhost: device 0 is done\n"
                        "device 1: call 2, x[0] = 40\nhost: device 1 is done\n"
                        "device 2: call 2, x[0] = 60\nhost: device 2 is done\n"
                        "copy 0: 20 ... 27, after 32 bytes in and 32 out\n"
                        "copy 1: 40 ... 47, after 32 bytes in and 32 out\n"
                        "copy 2: 60 ... 67, after 32 bytes in and 32 out\n";
    if (!getenv("FERRY_TEST_LAUNCHER")) {
        PRINTS("several_devices", lines);
        return;
    }

    /* mpirun keeps the order of each rank's lines, and no order between ranks. */
    scratch_text("expected", lines);
    PRINTS(RUN "several_devices > printed", "");
    PRINTS("diff <(grep ^device printed) <(grep ^device expected)", "");
    PRINTS("diff <(grep -v ^device printed) <(grep -v ^device expected)", "");
}

Test(example, the_double_buffer_delivers_every_item_and_the_short_last_chunk)
{
    require_speed();
    PRINTS(RUN "double_buffer", "1000000 items tripled in 16 chunks\n");
}

Test(example, allocating_once_asks_the_device_once_and_moves_the_array_once)
{
    require_speed();
    PRINTS(RUN "allocate_once | sed 's/, ms [0-9.]*$//'",
           "before: device allocations 8, MiB moved 256\n"
           "after: device allocations 1, MiB moved 32\n");
}

Test(example, a_stream_is_resumed_after_each_crash)
{
    require(FERRY_ISOLATED);
    PRINTS(RUN "resume | sed 's/^on rank [12], //; s/SIGABRT.* in/SIGABRT in/'",
           "the process device is lost: its worker was killed by SIGABRT in kernel smooth\n"
           "the process device is lost: its worker was killed by SIGABRT in kernel smooth\n"
           "100000 samples smoothed in 3 runs\n");
}

Test(example, a_missing_feature_is_named)
{
    require_speed();
    cr_assert_str_eq(EXITS(RUN "featureless_device_memory", 0, "skipping a kernel's malloc()"),
                     POOL_LINES);
    EXITS(RUN "featureless_row_pointers", 1, "lacks FERRY_POINTERS");
    EXITS(RUN "featureless_several_devices", 1, "lacks FERRY_STATICS");
}

Test(example, each_notices_a_wrong_result)
{
    require_libc_kernels();

    /* One kernel has no FERRY_FOR to mutate, so it gets the wrong type of item. */
    scratch_text("short.h", "#include <ferry/kernel.h>\n"
                            "#undef FERRY_FOR\n"
                            "#define FERRY_FOR(i, n) for (uint64_t i = 0; i + 9 < (n); i++)\n");
    scratch_text("integer.h", "#include <ferry/kernel.h>\n"
                              "#include <stdio.h>\n"
                              "#include <stdlib.h>\n"
                              "#define float int\n");
    static const char *const runs[][2] = {
        {"short.h", "allocate_once"}, {"short.h", "device_memory"},
        {"short.h", "double_buffer"}, {"short.h", "persistent_arrays"},
        {"short.h", "row_pointers"},  {"integer.h", "several_devices"}};

    /* A program that gives up closes nothing. */
    EQUAL(setenv("LSAN_OPTIONS", "detect_leaks=0", 1), 0);
    for (size_t i = 0; i < COUNT(runs); i++)
        EXITS(scratch_format("FERRY_CACHE=$PWD/cache FERRY_CFLAGS='-include %s' " RUN "%s",
                             runs[i][0], runs[i][1]),
              1, "wrong ");
}
