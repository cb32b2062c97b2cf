/* Loading kernels from source as people write it, and the error messages when that fails. */
#include "support/fixture.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

SUITE(kernels);

#define HEADER "#include <ferry/kernel.h>\n"
#define STORING(name, value)                                                                       \
    "FERRY_KERNEL void " name "(FERRY_GLOBAL uint32_t *out) { *out = " value "; }\n"

static ferry_kernel *built(const char *source, const char *name)
{
    ferry_kernel *kernel;
    OK(ferry_kernel_build(device, source, name, &kernel));
    return kernel;
}

static ferry_kernel *loaded(const char *path)
{
    ferry_kernel *kernel;
    OK(ferry_kernel_load(device, path, NULL, &kernel));
    return kernel;
}

Test(kernels, the_only_one_needs_no_name_and_may_use_helpers_and_maths)
{
    const char *source =
        HEADER "FERRY_FUNCTION float root(float x) { return sqrtf(x) + sinf(x - x); }\n"
               "FERRY_KERNEL void roots(FERRY_GLOBAL float *x, uint64_t n)\n"
               "{ FERRY_FOR(i, n) x[i] = root(x[i]); }\n";
    float x[3] = {4, 49, 144};
    OK(ferry_launch(queue, built(source, NULL), 3, FERRY_ARGS(ferry_inout(x, 12), ferry_u64(3)),
                    NULL));
    OK(ferry_finish(queue));
    SAME_BYTES(x, ((float[]){2, 7, 12}), sizeof x);
}

Test(kernels, a_long_source_arrives_whole_through_a_pipe_in_packet_mode)
{
    enum { PACKETS = 24, PACKET = 3000 };
    int ends[2];
    EQUAL(pipe2(ends, O_DIRECT), 0);
    if (fcntl(ends[1], F_SETPIPE_SZ, 2 * PACKETS * getpagesize()) < 0)
        cr_skip_test("this user's pipes are small");
    dprintf(ends[1], HEADER "FERRY_KERNEL void count(FERRY_GLOBAL uint32_t *out) { *out = 0");
    for (int i = 0; i < PACKETS; i++)
        EQUAL(write(ends[1], scratch_format("%*s", PACKET, "+ 1\n"), PACKET), PACKET);
    dprintf(ends[1], "; }\n");
    close(ends[1]);
    EQUAL(result_of(queue, loaded(scratch_format("/dev/fd/%d", ends[0]))), PACKETS);
    close(ends[0]);
}

Test(kernels, one_of_several_is_chosen_by_name)
{
    const char *source = HEADER STORING("first_one", "1") STORING("first", "2");
    EQUAL(result_of(queue, built(source, "first")), 2);
    EQUAL(result_of(queue, built(source, "first_one")), 1);

    ferry_kernel *kernel;
    GIVES(FERRY_INVALID, ferry_kernel_build(device, source, NULL, &kernel));
    ERROR_SAYS("first_one");
}

Test(kernels, comments_strings_and_dead_branches_hold_none)
{
    const char *source = HEADER "/* FERRY_KERNEL void a(int x) {} */\n"
                                "// FERRY_KERNEL void b(int x) {}\n"
                                "#if 0\nFERRY_KERNEL void c(int x) {}\n#endif\n"
                                "FERRY_KERNEL void real(FERRY_GLOBAL uint32_t *out);\n"
                                "FERRY_KERNEL\nvoid\nreal (FERRY_GLOBAL uint32_t /* , */ *out)\n"
                                "{ *out = sizeof \"FERRY_KERNEL void d(int x) {}\"; }\n";
    EQUAL(result_of(queue, built(source, NULL)), 30);
}

Test(kernels, parameters_are_checked_however_they_are_spelled)
{
    ferry_kernel *kernel =
        built(HEADER "typedef float real;\n"
                     "#define COUNT unsigned long\n"
                     "FERRY_KERNEL void sum(FERRY_GLOBAL real *restrict out,\n"
                     "    FERRY_GLOBAL const real in[], const real a, COUNT n, unsigned u)\n"
                     "{ *out = in[0] + a + n + u; }\n",
              NULL);
    float out = 0, in = 1;
    ferry_arg args[] = {ferry_out(&out, 4), ferry_in(&in, 4), ferry_f32(20), ferry_u64(300),
                        ferry_u32(4000)};
    OK(ferry_launch(queue, kernel, 1, args, COUNT(args), NULL));
    OK(ferry_finish(queue));
    HOLDS(out == 4321);
    args[2] = ferry_f64(20);
    GIVES(FERRY_INVALID, ferry_launch(queue, kernel, 1, args, COUNT(args), NULL));
}

Test(kernels, a_file_may_have_a_byte_order_mark_and_crlf)
{
    const char *text = "\xef\xbb\xbf#include <ferry/kernel.h>\r\n"
                       "#define VALUE \\\r\n 17\r\n"
                       "FERRY_KERNEL\r\nvoid saved(FERRY_GLOBAL uint32_t *out)\r\n"
                       "{\r\n    *out = VALUE; // no newline follows\r\n}";
    EQUAL(result_of(queue, loaded(scratch_text("saved.c", text))), 17);
    EQUAL(result_of(queue, built(text, NULL)), 17);
}

Test(kernels, a_file_and_its_headers_may_end_lines_with_cr_alone)
{
    scratch_text("marked.h", "\xef\xbb\xbf#define ONES 1");
    scratch_text("old.h", "// tens\r#include \"marked.h\"\r#define TENS \\\r 30\r");
    const char *text =
        "// a comment\r#include <ferry/kernel.h>\r#include \"old.h\"\r" STORING("k", "TENS + ONES");
    EQUAL(result_of(queue, loaded(scratch_text("OLD.C", text))), 31);
    EQUAL(chdir(scratch_path(".")), 0);
    EQUAL(result_of(queue, built(text, NULL)), 31);
}

Test(kernels, utf_16_and_an_unexpanded_tilde_are_named)
{
    ferry_kernel *none;
    const char *wide = scratch_file("wide.c", "\xff\xfe/\0/\0", 6);
    GIVES(FERRY_BUILD_FAILED, ferry_kernel_load(device, wide, NULL, &none));
    ERROR_SAYS("UTF-16");
    GIVES(FERRY_UNAVAILABLE, ferry_kernel_load(device, "~/k.c", NULL, &none));
    ERROR_SAYS("only a shell expands ~");
}

Test(kernels, a_path_may_have_spaces_and_quotes_and_finds_headers_beside_it)
{
    EQUAL(mkdir(scratch_path("Ann's \"own\" $kernels"), 0700), 0);
    scratch_text("Ann's \"own\" $kernels/value.h", "#define VALUE 23\n");
    const char *path = scratch_text("Ann's \"own\" $kernels/löw \"pass\".c",
                                    HEADER "#include \"value.h\"\n" STORING("k", "VALUE"));
    EQUAL(result_of(queue, loaded(path)), 23);
}

Test(kernels, a_symbolic_link_finds_the_headers_beside_the_link)
{
    scratch_text("value.h", "#define VALUE 0\n");
    const char *target = scratch_text("k.c", HEADER "#include \"value.h\"\n" STORING("k", "VALUE"));
    for (uint32_t value = 1; value <= 2; value++) {
        const char *link = scratch_path(scratch_format("%u/k.c", value));
        EQUAL(mkdir(scratch_path(scratch_format("%u", value)), 0700), 0);
        EQUAL(symlink(target, link), 0);
        scratch_text(scratch_format("%u/value.h", value),
                     scratch_format("#define VALUE %u\n", value));
        EQUAL(result_of(queue, loaded(link)), value);
    }
    EQUAL(result_of(queue, loaded(target)), 0);
}

Test(kernels, a_relative_path_starts_at_the_present_folder_and_is_no_option)
{
    scratch_text("-near.c", HEADER STORING("k", "29"));
    EQUAL(chdir(scratch_path(".")), 0);
    EQUAL(result_of(queue, loaded("-near.c")), 29);
}

Test(kernels, defines_reach_the_source)
{
    const char *source =
        HEADER "#ifndef FLAG\n#define FLAG 0\n#endif\n" STORING("k", "FLAG + (VALUE)");
    const char *const defines[] = {"VALUE=20 * 2", "FLAG"};
    for (size_t count = 1; count <= 2; count++) {
        ferry_kernel *kernel;
        OK(ferry_kernel_create(device,
                               SIZED(ferry_kernel_options, .source = source, .defines = defines,
                                     .define_count = count),
                               &kernel));
        EQUAL(result_of(queue, kernel), 39 + count);
    }
}

Test(kernels, exactly_one_of_path_and_source_is_needed)
{
    const char *source = HEADER STORING("k", "1");
    const char *path = scratch_text("k.c", source);
    ferry_kernel *kernel;
    GIVES(FERRY_INVALID, ferry_kernel_create(device, NULL, &kernel));
    GIVES(FERRY_INVALID,
          ferry_kernel_create(device, SIZED(ferry_kernel_options, .name = "k"), &kernel));
    GIVES(FERRY_INVALID,
          ferry_kernel_create(device, SIZED(ferry_kernel_options, .path = path, .source = source),
                              &kernel));
}

Test(kernels, a_missing_file_or_function_is_named)
{
    ferry_kernel *kernel;
    GIVES(FERRY_UNAVAILABLE, ferry_kernel_load(device, scratch_path("absent.c"), "k", &kernel));
    ERROR_SAYS("absent.c");
    GIVES(FERRY_UNAVAILABLE,
          ferry_kernel_build(device, HEADER STORING("k", "1"), "no_such_kernel", &kernel));
    ERROR_SAYS("no_such_kernel");
    GIVES(FERRY_UNAVAILABLE, ferry_kernel_build(device, HEADER, NULL, &kernel));
    ERROR_SAYS("FERRY_KERNEL");
}

Test(kernels, a_build_error_gives_the_compilers_log_with_file_and_line)
{
    ferry_kernel *kernel;
    const char *path = scratch_text("broken.c", HEADER "\n" STORING("k", "never_declared"));
    GIVES(FERRY_BUILD_FAILED, ferry_kernel_load(device, path, NULL, &kernel));
    ERROR_SAYS("never_declared");
    ERROR_SAYS("broken.c:3");
    GIVES(FERRY_BUILD_FAILED,
          ferry_kernel_build(device, "#include \"no_such_header.h\"\n", NULL, &kernel));
    ERROR_SAYS("no_such_header.h");

    scratch_text("broken.c", HEADER STORING("k", "31"));
    EQUAL(result_of(queue, loaded(path)), 31);
}

Test(kernels, a_call_to_a_function_that_exists_nowhere_fails_the_load)
{
    ferry_kernel *kernel;
    ferry_status status = ferry_kernel_build(
        device, HEADER "uint32_t nowhere(void);\n" STORING("k", "nowhere()"), NULL, &kernel);
    if (status != FERRY_UNAVAILABLE)
        GIVES(FERRY_BUILD_FAILED, status);
    require_no_simulator("a build log that names the function, and not a message on stderr");
    ERROR_SAYS("nowhere");
}

Test(kernels, an_edited_file_is_a_new_kernel_and_the_old_one_lives_on)
{
    ferry_kernel *before = loaded(scratch_text("k.c", HEADER STORING("k", "1")));
    ferry_kernel *after = loaded(scratch_text("k.c", HEADER STORING("k", "2")));
    EQUAL(unlink(scratch_path("k.c")), 0);
    EQUAL(result_of(queue, after), 2);
    EQUAL(result_of(queue, before), 1);
}

static ferry_kernel *counter(ferry_device *on, const char *name, const char *define)
{
    require(FERRY_STATICS);
    const char *path = scratch_text("count.c", HEADER "static uint32_t count;\n" STORING(
                                                   "next", "++count") STORING("peek", "count"));
    ferry_kernel *kernel;
    OK(ferry_kernel_create(on,
                           SIZED(ferry_kernel_options, .path = path, .name = name,
                                 .defines = &define, .define_count = define != NULL),
                           &kernel));
    return kernel;
}

Test(kernels, kernels_of_one_file_share_its_statics)
{
    ferry_kernel *next = counter(device, "next", NULL);
    EQUAL(result_of(queue, next), 1);
    EQUAL(result_of(new_queue(device), next), 2);
    EQUAL(result_of(queue, counter(device, "peek", NULL)), 2);
}

Test(kernels, each_device_has_its_own_statics)
{
    EQUAL(result_of(queue, counter(device, "next", NULL)), 1);
    ferry_device *other = open_device(NULL);
    EQUAL(result_of(new_queue(other), counter(other, "next", NULL)), 1);
    reopen(NULL);
    EQUAL(result_of(queue, counter(device, "next", NULL)), 1);
}

Test(kernels, other_defines_have_other_statics_even_if_nothing_uses_them)
{
    EQUAL(result_of(queue, counter(device, "next", "UNUSED=1")), 1);
    EQUAL(result_of(queue, counter(device, "next", "UNUSED=2")), 1);
    EQUAL(result_of(queue, counter(device, "next", "UNUSED=1")), 2);
}

Test(kernels, statics_do_not_depend_on_the_present_folder_or_the_spelling_of_the_path)
{
    const char *text = HEADER "static uint32_t count;\n" STORING("next", "++count");
    EQUAL(result_of(queue, counter(device, "next", NULL)), 1);
    EQUAL(result_of(queue, built(text, NULL)), 1);
    EQUAL(chdir(scratch_path(".")), 0);
    EQUAL(symlink("count.c", "link.c"), 0);
    ferry_kernel *next;
    OK(ferry_kernel_load(device, "./link.c", "next", &next));
    EQUAL(result_of(queue, next), 2);
    EQUAL(result_of(queue, built(text, NULL)), 2);
}

Test(kernels, another_file_with_the_same_text_or_another_instance_has_other_statics)
{
    EQUAL(result_of(queue, counter(device, "next", NULL)), 1);
    const char *copy = scratch_text("copy.c", scratch_read(scratch_path("count.c"), NULL));
    for (uint64_t i = 0; i < 4; i++) {
        ferry_kernel *next;
        OK(ferry_kernel_create(
            device, SIZED(ferry_kernel_options, .path = copy, .name = "next", .instance = i % 2),
            &next));
        EQUAL(result_of(queue, next), 1 + i / 2);
    }
}

Test(kernels, a_description_has_the_name_and_tells_of_statics)
{
    ferry_kernel_info info = {.struct_size = sizeof info};
    OK(ferry_kernel_describe(built(HEADER "FERRY_KERNEL void k(FERRY_GLOBAL float *x, uint64_t n)\n"
                                          "{ FERRY_FOR(i, n) x[i] = sinf(x[i]); }\n",
                                   NULL),
                             &info));
    cr_assert_str_eq(info.name, "k");
    EQUAL(info.has_statics, 0);
    GIVES(FERRY_INVALID, ferry_kernel_describe(NULL, &info));
    OK(ferry_kernel_describe(counter(device, "next", NULL), &info));
    EQUAL(info.has_statics, 1);
}

Test(kernels, each_load_has_its_unload_and_an_unloaded_one_can_be_loaded_again)
{
    const char *source = HEADER STORING("one", "1") STORING("two", "2");
    ferry_kernel *one = built(source, "one"), *again = built(source, "one");
    ferry_kernel *two = built(source, "two");
    OK(ferry_kernel_unload(one));
    EQUAL(result_of(queue, again), 1);
    OK(ferry_kernel_unload(again));
    EQUAL(result_of(queue, two), 2);
    OK(ferry_kernel_unload(two));
    EQUAL(result_of(queue, built(source, "one")), 1);
    GIVES(FERRY_INVALID, ferry_kernel_unload(NULL));
}

Test(kernels, statics_go_with_the_last_kernel_of_their_file)
{
    ferry_kernel *next = counter(device, "next", NULL), *peek = counter(device, "peek", NULL);
    EQUAL(result_of(queue, next), 1);
    OK(ferry_kernel_unload(next));
    EQUAL(result_of(queue, peek), 1);
    OK(ferry_kernel_unload(counter(device, "peek", NULL)));
    OK(ferry_kernel_unload(peek));
    EQUAL(result_of(queue, counter(device, "peek", NULL)), 0);
}

Test(kernels, an_unload_waits_for_queued_launches_of_that_kernel_alone)
{
    ferry_kernel *kernel = built(HEADER STORING("k", "7"), NULL);
    ferry_kernel *idle = built(HEADER STORING("k", "8"), NULL);
    ferry_buffer word = new_words(device, 1, 0);
    struct gate *gate = hold_queue(queue);
    OK(ferry_launch(queue, kernel, 1, FERRY_ARGS(ferry_at(word, 0)), NULL));
    OK(ferry_kernel_unload(idle));
    gate_open_when_blocked(gate);
    OK(ferry_kernel_unload(kernel));
    HOLDS(gate_is_open(gate));
    EQUAL(word_at(word, 0), 7);
}

static ferry_status unload_too_early(void *kernel)
{
    return ferry_kernel_unload(kernel) == FERRY_BUSY ? FERRY_OK : FERRY_IO;
}

Test(kernels, a_callback_cannot_unload_one_whose_launch_waits_for_it)
{
    ferry_kernel *kernel = built(HEADER STORING("k", "7"), NULL);
    ferry_buffer word = new_words(device, 1, 0);
    struct gate *gate = hold_queue(queue);
    OK(ferry_call(queue, unload_too_early, kernel, NULL));
    OK(ferry_launch(queue, kernel, 1, FERRY_ARGS(ferry_at(word, 0)), NULL));
    gate_open(gate);
    EQUAL(word_at(word, 0), 7);
    OK(ferry_kernel_unload(kernel));
}
