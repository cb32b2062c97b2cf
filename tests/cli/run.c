/* What bench/run prints while it installs and builds, in a checkout of one small CMake project. The
 * package tools are mocks, so nothing is installed. */
#include "support/shell.h"

#include <string.h>

#define RUN "PATH=$PWD/tools:$PATH bench/run "

static void add_tool(const char *name, const char *body)
{
    scratch_text("tool", scratch_format("#!/bin/sh\n%s\n", body));
    PRINTS(scratch_format("install -D tool tools/%s", name), "");
}

/* The build has two steps, and the second makes a `ferry` that prints its arguments. Like the real
 * one, it checks a glob and scans Fortran on every run. */
static void enter(void)
{
    shell_enter();
    PRINTS("mkdir bench && cp '" BENCH_DIR "'/{run,prepare.sh} bench", "");
    scratch_text("CMakePresets.json",
                 "{\"version\": 3, \"configurePresets\": [{\"name\": \"release\", "
                 "\"generator\": \"Ninja\", \"binaryDir\": \"build/release\"}]}");
    scratch_text(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.21)\n"
        "project(small NONE)\n"
        "file(GLOB tools CONFIGURE_DEPENDS tools/*)\n"
        "add_custom_command(OUTPUT first COMMAND ../../tools/compile COMMAND touch first)\n"
        "add_custom_command(OUTPUT bin/ferry DEPENDS first\n"
        "                   COMMAND cp ../../tools/ferry bin/ferry)\n"
        "add_custom_target(scan ALL true COMMENT \"Generating Fortran dependencies\")\n"
        "add_custom_target(command ALL DEPENDS bin/ferry)\n");
    add_tool("ferry", "echo ferry \"$@\"");
    add_tool("compile", "echo from the compiler");
    add_tool("dpkg-query", "echo installed");
    add_tool("apt-get", "exit 1");
    add_tool("sudo", "exec \"$@\"");
}

TestSuite(run, .init = enter, .fini = scratch_release, .timeout = 120);

Test(run, a_build_prints_one_line_on_stderr_and_no_build_prints_none)
{
    PRINTS(RUN "2> err; cat err", "ferry bench\nBuilding ferry\n");
    PRINTS(RUN "devices", "ferry devices\n");
}

Test(run, on_a_terminal_the_line_counts_in_place_and_is_erased)
{
    const char *screen = EXITS("script --quiet --return --command '" RUN "' /dev/null", 0, "");
    CONTAINS(screen, "\rBuilding ferry [");
    CONTAINS(screen, "]\r                    \rferry bench\r\n");
    cr_assert_eq(strchr(screen, '\n'), strrchr(screen, '\n'));
    PRINTS("script --quiet --return --command '" RUN "' /dev/null", "ferry bench\r\n");
}

Test(run, a_failed_build_shows_its_whole_log_and_runs_nothing)
{
    add_tool("compile", "echo from the compiler; exit 1");
    cr_assert_str_empty(EXITS(RUN, 1, "from the compiler"));
    EXITS(RUN, 1, "the build failed");
}

Test(run, apt_is_heard_only_when_it_fails)
{
    add_tool("dpkg-query", "case $* in *libffi-dev) ;; *) echo installed ;; esac");
    add_tool("apt-get", "echo from apt; echo from apt >&2");
    PRINTS(RUN "2>&1", "bench/run: installing libffi-dev\nBuilding ferry\nferry bench\n");
    add_tool("apt-get", "echo from apt; exit 100");
    cr_assert_str_empty(EXITS(RUN, 1, "from apt"));
}
