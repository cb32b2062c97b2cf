/* Kernels for the CPU are built by the C compiler once, and kept in the folder FERRY_CACHE. */
#include "support/fixture.h"
#include "support/process_stats.h"

#include <glob.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

SUITE(cache);

static const char *cache, *source;

static void start_with_an_empty_cache(void)
{
    require_libc_kernels();
    require_this_rank("its kernels are built with the server's cache and compiler");
    cache = scratch_path("not yet/made");
    setenv("FERRY_CACHE", cache, 1);
    scratch_text("value.h", "#define VALUE 1\n");
    source = scratch_text("k.c", "#include <ferry/kernel.h>\n#include \"value.h\"\n"
                                 "FERRY_KERNEL void k(uint32_t *out) { *out = VALUE; }\n");
}

/* Loads and runs the kernel on a new device, which cannot remember an earlier load. */
static uint32_t load_and_run(void)
{
    ferry_device *fresh = open_device(NULL);
    ferry_kernel *kernel;
    OK(ferry_kernel_load(fresh, source, NULL, &kernel));
    uint32_t result = result_of(new_queue(fresh), kernel);
    OK(close_device(fresh));
    return result;
}

/* Returns the path of the cache's only entry, and fills in its status. */
static const char *only_entry(struct stat *status)
{
    glob_t found;
    EQUAL(count_entries(cache), 1);
    EQUAL(glob(scratch_format("%s/*", cache), 0, NULL, &found), 0);
    const char *path = scratch_format("%s", found.gl_pathv[0]);
    globfree(&found);
    EQUAL(stat(path, status), 0);
    return path;
}

Test(cache, a_second_load_builds_nothing)
{
    start_with_an_empty_cache();
    struct stat first, second;
    EQUAL(load_and_run(), 1);

    /* A second name keeps the inode from being reused by a replacement. */
    EQUAL(link(only_entry(&first), scratch_path("first")), 0);
    EQUAL(load_and_run(), 1);
    only_entry(&second);
    EQUAL(second.st_ino, first.st_ino);
}

Test(cache, an_edited_header_builds_again)
{
    start_with_an_empty_cache();
    EQUAL(load_and_run(), 1);
    scratch_text("value.h", "#define VALUE 2\n");
    EQUAL(load_and_run(), 2);
    EQUAL(count_entries(cache), 1);
}

static void shell(const char *line)
{
    /* NOLINTNEXTLINE(cert-env33-c): the lines are this file's own. */
    EQUAL(system(scratch_format("cd '%s' && %s", scratch_path("."), line)), 0);
}

/* Sets FERRY_CC to a wrapper of `compiler` that counts its runs. */
static void count_runs_of(const char *compiler)
{
    const char *wrapper =
        scratch_text("counting-cc", scratch_format("#!/bin/sh\necho >> '%s'\nexec %s \"$@\"\n",
                                                   scratch_text("runs", ""), compiler));
    EQUAL(chmod(wrapper, 0700), 0);
    setenv("FERRY_CC", wrapper, 1);
}

static size_t runs(void)
{
    return strlen(scratch_read(scratch_path("runs"), NULL));
}

static void check_cached(uint32_t result)
{
    size_t before = runs();
    EQUAL(load_and_run(), result);
    EQUAL(runs(), before);
}

Test(cache, a_cached_kernel_runs_no_compiler_from_any_folder_or_after_a_touch)
{
    start_with_an_empty_cache();
    count_runs_of("cc");
    EQUAL(load_and_run(), 1);
    HOLDS(runs() > 0);
    check_cached(1);
    EQUAL(chdir(cache), 0);
    shell("touch k.c && cp value.h copy.h && mv copy.h value.h");
    check_cached(1);
    EQUAL(count_entries(cache), 1);

    ferry_kernel *kernel;
    OK(ferry_kernel_load(device, source, NULL, &kernel));
    GIVES(FERRY_INVALID, ferry_launch(queue, kernel, 1, FERRY_ARGS(ferry_f32(1)), NULL));
}

Test(cache, a_header_that_is_edited_with_its_size_and_time_kept_builds_again)
{
    start_with_an_empty_cache();
    EQUAL(load_and_run(), 1);
    shell("touch -r value.h time && echo '#define VALUE 2' > value.h && touch -r time value.h");
    EQUAL(load_and_run(), 2);
}

Test(cache, a_header_that_is_edited_during_the_build_builds_again)
{
    start_with_an_empty_cache();
    const char *wrapper =
        scratch_text("editing-cc",
                     scratch_format("#!/bin/sh\ncc \"$@\" || exit\necho '#define VALUE 2' > '%s'\n",
                                    scratch_path("value.h")));
    EQUAL(chmod(wrapper, 0700), 0);
    setenv("FERRY_CC", wrapper, 1);
    EQUAL(load_and_run(), 1);
    EQUAL(load_and_run(), 2);
}

Test(cache, a_new_header_that_hides_another_or_is_tested_for_builds_again)
{
    start_with_an_empty_cache();
    shell("mkdir last && mv value.h last");
    setenv("FERRY_CFLAGS", scratch_format("-I%s -I%s", scratch_path("first"), scratch_path("last")),
           1);
    EQUAL(load_and_run(), 1);
    shell("mkdir first && echo '#define VALUE 2' > first/value.h");
    EQUAL(load_and_run(), 2);
    scratch_text("value.h", "#if __has_include(<sub/more.h>)\n#define VALUE 4\n"
                            "#else\n#define VALUE 3\n#endif\n");
    EQUAL(load_and_run(), 3);
    shell("mkdir last/sub && touch last/sub/more.h");
    EQUAL(load_and_run(), 4);
}

Test(cache, a_text_takes_the_header_of_the_present_folder)
{
    start_with_an_empty_cache();
    shell("mkdir other && echo '#define VALUE 2' > other/value.h");
    const char *folders[] = {".", "other"};
    for (size_t i = 0; i < COUNT(folders); i++) {
        ferry_kernel *kernel;
        EQUAL(chdir(scratch_path(folders[i])), 0);
        OK(ferry_kernel_build(device, scratch_read(source, NULL), NULL, &kernel));
        EQUAL(result_of(queue, kernel), i + 1);
    }
}

static void call_a_helper(void)
{
    start_with_an_empty_cache();
    scratch_text("value.h", "int helper(void);\n#define VALUE helper()\n");
    scratch_text("h.c", "#include \"h.h\"\nint helper(void) { return N; }\n");
}

static void make_library(const char *path, const char *how, int result)
{
    shell(scratch_format("echo '#define N %d' > h.h && cc -fPIC -c h.c && rm -f %s && ar %s %s h.o",
                         result, path, how, path));
}

static void check_libraries(const char *compiler)
{
    call_a_helper();
    count_runs_of(compiler);
    shell("mkdir first last");
    make_library("last/libh.a", "rc", 1);
    setenv("FERRY_CFLAGS",
           scratch_format("-L%s -L %s -lh", scratch_path("first"), scratch_path("last")), 1);
    EQUAL(load_and_run(), 1);
    check_cached(1);
    make_library("last/libh.a", "rc", 2);
    EQUAL(load_and_run(), 2);
    make_library("first/libh.a", "rc", 3);
    EQUAL(load_and_run(), 3);
}

Test(cache, a_library_that_is_rebuilt_or_hidden_by_another_builds_again)
{
    check_libraries("cc");
}

Test(cache, clang_and_its_linker_tell_their_inputs_too)
{
    /* NOLINTNEXTLINE(cert-env33-c) */
    if (system("command -v clang >/dev/null && command -v ld.lld >/dev/null") != 0)
        cr_skip_test("there is no clang with ld.lld");
    check_libraries("clang -fuse-ld=lld");
}

Test(cache, a_changed_member_of_a_thin_archive_builds_again)
{
    call_a_helper();
    make_library("libh.a", "rcT", 1);
    setenv("FERRY_CFLAGS", scratch_path("libh.a"), 1);
    EQUAL(load_and_run(), 1);
    shell("echo '#define N 2' > h.h && cc -fPIC -c h.c");
    EQUAL(load_and_run(), 2);
}

Test(cache, a_further_source_and_its_headers_are_inputs)
{
    call_a_helper();
    count_runs_of("cc");
    scratch_text("h.h", "#define N 1\n");
    setenv("FERRY_CFLAGS", scratch_path("h.c"), 1);
    EQUAL(load_and_run(), 1);
    check_cached(1);
    scratch_text("h.h", "#define N 2\n");
    EQUAL(load_and_run(), 2);
    scratch_text("h.c", "int helper(void) { return 3; }\n");
    EQUAL(load_and_run(), 3);
}

Test(cache, a_file_that_the_assembler_reads_is_never_stale)
{
    start_with_an_empty_cache();
    scratch_text(
        "value.h",
        scratch_format("__asm__(\".pushsection .rodata; table: .incbin \\\"%s\\\"; "
                       ".popsection\");\n"
                       "extern __attribute__((visibility(\"hidden\"))) const char table[];\n"
                       "#define VALUE table[0]\n",
                       scratch_text("table", "A")));
    EQUAL(load_and_run(), 'A');
    scratch_text("table", "B");
    EQUAL(load_and_run(), 'B');
}

Test(cache, a_kernel_that_uses_the_time_of_its_build_is_not_cached)
{
    start_with_an_empty_cache();
    scratch_text("value.h", "#define VALUE (__TIME__[2] == ':')\n");
    EQUAL(load_and_run(), 1);
    scratch_text("value.h", "");
    setenv("FERRY_CFLAGS", "-DVALUE=sizeof(__DATE__)", 1);
    EQUAL(load_and_run(), 12);
    EQUAL(count_entries(cache), 0);
}

Test(cache, a_library_that_the_loader_cannot_find_is_named_with_the_kernel_and_a_remedy)
{
    call_a_helper();
    shell("echo '#define N 1' > h.h && cc -shared -fPIC h.c -o libhelper.so");
    setenv("FERRY_CFLAGS", scratch_format("-L%s -lhelper", scratch_path(".")), 1);
    ferry_kernel *kernel;
    GIVES(FERRY_UNAVAILABLE, ferry_kernel_load(device, source, NULL, &kernel));
    ERROR_SAYS("k.c: libhelper.so");
    ERROR_SAYS("-Wl,-rpath");
}

Test(cache, a_compiler_that_is_replaced_under_its_name_builds_again)
{
    start_with_an_empty_cache();
    scratch_text("value.h", "");
    count_runs_of("cc -DVALUE=1");
    EQUAL(load_and_run(), 1);
    count_runs_of("cc -DVALUE=2");
    EQUAL(load_and_run(), 2);
}

Test(cache, statics_outlast_the_cache_and_an_edit_of_a_header_that_changes_no_code)
{
    start_with_an_empty_cache();
    scratch_text("value.h", "static uint32_t count;\n#define VALUE ++count\n");
    const char *changes[] = {"true", "rm -r 'not yet'", "echo '#define UNUSED' >> value.h"};
    for (size_t i = 0; i < COUNT(changes); i++) {
        ferry_kernel *kernel;
        shell(changes[i]);
        OK(ferry_kernel_load(device, source, NULL, &kernel));
        EQUAL(result_of(queue, kernel), i + 1);
    }
}

Test(cache, an_entry_that_was_cut_short_is_built_again)
{
    start_with_an_empty_cache();
    EQUAL(load_and_run(), 1);
    struct stat whole, mended;
    const char *entry = only_entry(&whole);
    const off_t lengths[] = {0, whole.st_size / 2, whole.st_size - 1};
    for (size_t i = 0; i < COUNT(lengths); i++) {
        EQUAL(truncate(entry, lengths[i]), 0);
        EQUAL(load_and_run(), 1);
        only_entry(&mended);
        HOLDS(mended.st_size > lengths[i]);
    }
}

Test(cache, it_is_private_and_a_folder_that_others_can_write_to_is_not_used)
{
    start_with_an_empty_cache();
    umask(0);
    EQUAL(load_and_run(), 1);
    struct stat status;
    const char *entry = only_entry(&status);
    EQUAL(status.st_mode & 0777, 0600);
    EQUAL(stat(cache, &status), 0);
    EQUAL(status.st_mode & 0777, 0700);

    EQUAL(unlink(entry), 0);
    EQUAL(chmod(cache, 0770), 0);
    EQUAL(load_and_run(), 1);
    EQUAL(count_entries(cache), 0);
}

Test(cache, an_entry_under_another_entrys_name_is_not_run)
{
    start_with_an_empty_cache();
    struct stat status;
    EQUAL(load_and_run(), 1);
    EQUAL(rename(only_entry(&status), scratch_path("first")), 0);
    source = scratch_text("other.c", "#include <ferry/kernel.h>\n"
                                     "FERRY_KERNEL void k(uint32_t *out) { *out = 2; }\n");
    EQUAL(load_and_run(), 2);
    EQUAL(rename(scratch_path("first"), only_entry(&status)), 0);
    EQUAL(load_and_run(), 2);
}

struct filler {
    ferry_device *device;
    ferry_kernel *kernel;
    pthread_t thread;
};

static void *fill_cache(void *argument)
{
    struct filler *filler = argument;
    ferry_kernel_load(filler->device, source, NULL, &filler->kernel);
    return NULL;
}

/* Devices share only the cache's folder, so several devices race there just as processes do. */
Test(cache, several_that_fill_it_at_once_leave_one_whole_entry)
{
    start_with_an_empty_cache();
    struct filler fillers[3] = {0};
    EQUAL(mkdir(scratch_path("built"), 0700), 0);
    const char *wrapper = scratch_text(
        "meeting-cc", scratch_format("#!/bin/sh\n[ ! -e \"$0.off\" ] && cc \"$@\" || exit\n"
                                     "case \"$*\" in *-shared*) cd '%s' && : > $$\n"
                                     "    until set -- * && [ $# = %zu ]; do sleep 0.01; done\n"
                                     "esac\n",
                                     scratch_path("built"), COUNT(fillers)));
    EQUAL(chmod(wrapper, 0700), 0);
    setenv("FERRY_CC", wrapper, 1);
    for (size_t i = 0; i < COUNT(fillers); i++) {
        fillers[i].device = open_device(NULL);
        EQUAL(pthread_create(&fillers[i].thread, NULL, fill_cache, &fillers[i]), 0);
    }
    for (size_t i = 0; i < COUNT(fillers); i++) {
        pthread_join(fillers[i].thread, NULL);
        EQUAL(result_of(new_queue(fillers[i].device), fillers[i].kernel), 1);
    }
    only_entry(&(struct stat){0});
    scratch_text("meeting-cc.off", "");
    EQUAL(load_and_run(), 1); /* the compiler fails from here on, so this is a cache hit */
}

Test(cache, a_failed_build_leaves_nothing_in_it)
{
    start_with_an_empty_cache();
    scratch_text("value.h", "#define VALUE never_declared\n");
    ferry_kernel *kernel;
    GIVES(FERRY_BUILD_FAILED, ferry_kernel_load(device, source, NULL, &kernel));
    EQUAL(count_entries(cache), 0);
}

Test(cache, a_missing_compiler_is_named)
{
    start_with_an_empty_cache();
    setenv("FERRY_CC", "no-such-compiler", 1);
    ferry_kernel *kernel;
    GIVES(FERRY_UNAVAILABLE, ferry_kernel_load(device, source, NULL, &kernel));
    ERROR_SAYS("no-such-compiler");
}

Test(cache, a_compiler_that_builds_differently_has_entries_of_its_own)
{
    start_with_an_empty_cache();
    EQUAL(load_and_run(), 1);
    const char *wrapper = scratch_text("other-cc", "#!/bin/sh\nexec cc -fwrapv \"$@\"\n");
    EQUAL(chmod(wrapper, 0700), 0);
    setenv("FERRY_CC", wrapper, 1);
    EQUAL(load_and_run(), 1);
    EQUAL(count_entries(cache), 2);
}
