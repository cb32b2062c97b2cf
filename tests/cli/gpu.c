/* The command on a device behind a driver, the peers' programs, and the options of bench/gpu and
 * bench/pack. None of it needs a GPU, or uses one through CUDA. */
#include "support/shell.h"

#include <string.h>
#include <unistd.h>

/* With no SVM, the host can neither touch the device's memory nor name an address in it. */
#define PLAIN_OPENCL "export FERRY_DEVICE=opencl FERRY_OPENCL_SVM=0; "

SHELL_SUITE(gpu);

static void require_plain_build(void)
{
#ifdef TEST_SANITIZED
    cr_skip_test("only in the plain build: the sanitizers would watch a driver or a shell");
#endif
}

static void require_opencl(void)
{
    require_plain_build();
    if (!strstr(EXITS("ferry devices | tr -s ' '", 0, ""), "opencl:0 ready"))
        cr_skip_test("there is no OpenCL device");
}

static void require_program(const char *name)
{
    require_plain_build();
    if (access(scratch_format(COMMAND_DIR "/%s", name), X_OK) != 0)
        cr_skip_test("%s was not built, as its toolkit was not found", name);
}

Test(gpu, every_measure_runs_without_pointers_or_says_why_not)
{
    require_opencl();
    const char *table = EXITS(PLAIN_OPENCL "ferry bench --size 1M --rounds 1 --all", 0, "");
    CONTAINS(table, "Device opencl:0,");
    CONTAINS(table, "not measured: the device cannot hold a table of pointers");
    CONTAINS(table, "not measured: it runs only on process and host");
    CONTAINS(table, "Every output was verified.");
}

Test(gpu, with_no_c_compiler_only_the_malloc_baseline_is_left_out)
{
    require_opencl();
    PRINTS(PLAIN_OPENCL "FERRY_CC=absent-cc ferry bench --size 1M --rounds 1 throughput | "
                        "grep -B1 'not measured: .*absent-cc' | grep -c '^  malloc '",
           "2\n");
}

Test(gpu, a_chain_with_history_and_a_file_streams_without_pointers)
{
    require_opencl();
    scratch_text("swap.c", "#include <ferry/kernel.h>\n"
                           "FERRY_KERNEL void swap(FERRY_GLOBAL const uint8_t *in,\n"
                           "    FERRY_GLOBAL uint8_t *out, uint64_t items, uint64_t first,\n"
                           "    FERRY_GLOBAL const uint8_t *table)\n"
                           "{ FERRY_FOR(i, items) out[i] = table[in[i] % 4]; }\n");
    scratch_text("table", "bcda");
    PRINTS(PLAIN_OPENCL "printf 01230123 | ferry stream --chunk 3 --arg file:table "
                        "swap.c --history 0 swap.c --history 1",
           "bdabcdab");
}

Test(gpu, the_opencl_peer_gives_a_ratio_against_its_target)
{
    require_program("peer-opencl");
    require_opencl();
    PRINTS("peer-opencl --size 3M --rounds 1 | "
           "grep -cE '^  by hand, at its best, 2 x |^  by hand / ferry .* >= 0.9x +(met|missed)$'",
           "2\n");
    EXITS("peer-opencl --device host", 2, "'host' is not opencl");
}

Test(gpu, the_cuda_peer_says_that_there_is_no_gpu)
{
    require_program("peer-cuda");
    CONTAINS(EXITS("peer-cuda --help", 0, ""), "  pinning ");
    cr_assert_str_empty(EXITS("CUDA_VISIBLE_DEVICES= peer-cuda", 1, "peer-cuda: cannot open"));
}

Test(gpu, the_cufft_example_says_that_there_is_no_gpu)
{
    require_program("spectrum");
    EXITS("CUDA_VISIBLE_DEVICES= spectrum", 1, "spectrum: cannot open");
    EXITS("FERRY_DEVICE=host spectrum", 1, "cuFFT needs a cuda device");
}

Test(gpu, the_command_and_its_library_link_no_driver)
{
    PRINTS("ldd \"$(command -v ferry)\" | grep -ioE 'lib(ferry|opencl|cuda|nvrtc)' | sort -u",
           "libferry\n");
}

/* As bench/pack lays it out, with `suite` for the conformance suite. */
static void lay_out_archive(const char *suite)
{
    scratch_text("suite", scratch_format("#!/bin/sh\n%s\n", suite));
    PRINTS("mkdir -p 'a b'/{bench,build/test/bin} && cp '" BENCH_DIR "/gpu' 'a b/bench' && "
           "install suite 'a b/build/test/bin/conformance' && "
           "ln -sf \"$(command -v ferry)\" 'a b/build/test/bin'",
           "");
}

#define ON_HOST "'a b/bench/gpu' --device host --logs logs "

Test(gpu, the_summary_counts_tests_and_names_what_was_skipped)
{
    require_plain_build();
    lay_out_archive("echo \"[PASS] a::$FERRY_DEVICE\"; echo '[SKIP] a::b: why'");
    PRINTS(ON_HOST "suite cufft peers | tail -n 3; head -n 1 logs/suite.log",
           "suite  passed   1 passed, 0 failed, 1 skipped\n"
           "cufft  skipped  cuFFT does not run on host\n"
           "peers  skipped  host has no peer\n"
           "[PASS] a::host\n");
    CONTAINS(EXITS(ON_HOST "--size=0 bench suite", 1, ""), "bench  FAILED");
}

Test(gpu, the_bench_step_asks_for_every_measure)
{
    require_plain_build();
    lay_out_archive("true");
    scratch_text("echo", "#!/bin/sh\necho \"$@\"\n");
    PRINTS("rm 'a b/build/test/bin/ferry' && install echo 'a b/build/test/bin/ferry' && " ON_HOST
           "--size 2M bench | tail -n 1",
           "bench  passed   bench --all --size 2M\n");
}

Test(gpu, a_suite_that_fails_in_any_way_fails_the_run)
{
    require_plain_build();
    static const char *const suites[] = {
        "echo '[PASS] a::a'; exit 1", "true",
        "echo '[PASS] a::a'; echo 'The test a::a crashed during its setup or teardown.'"};
    for (size_t i = 0; i < sizeof suites / sizeof *suites; i++) {
        lay_out_archive(suites[i]);
        CONTAINS(EXITS(ON_HOST "suite", 1, ""), "suite  FAILED");
    }
    EXITS("CUDA_VISIBLE_DEVICES= 'a b/bench/gpu' --logs logs", 1, "cuda cannot be used");
}

Test(gpu, the_scripts_refuse_bad_options_before_they_build)
{
    EXITS("'" BENCH_DIR "/gpu' --fast", 2, "'--fast' is not an option");
    EXITS("'" BENCH_DIR "/gpu' --device", 2, "--device needs a value");
    EXITS("'" BENCH_DIR "/pack' --tiny", 2, "'--tiny' is not an option");
    EXITS("'" BENCH_DIR "/pack' a.tar b.tar", 2, "only one archive");
}
