/* AddressSanitizer and Valgrind report the misuse of a buffer as they would that of malloc(). */
#include "support/shell.h"

SHELL_SUITE(tools);

/* Older runtimes cannot start where addresses are randomised widely. */
#define SANITIZED                                                                                  \
    "fixed=; setarch -R true 2>/dev/null && fixed='setarch -R'; "                                  \
    "ASAN_OPTIONS=exitcode=9 $fixed misuse_sanitized "

Test(tools, address_sanitizer_finds_each_mistake_and_nothing_else)
{
    PRINTS(SANITIZED "none", "done\n");
    static const char *const mistakes[][3] = {
        {"overrun", "heap-buffer-overflow", "101-byte region"},
        {"underrun", "heap-buffer-overflow", "102-byte region"},
        {"freed", "heap-use-after-free", "103-byte region"},
        {"freed_in_use", "heap-use-after-free", "7 bytes inside of 105-byte region"},
        {"kernel_overrun", "heap-buffer-overflow", " in fill"},
        {"kernel_freed", "heap-use-after-free", " in store_through"},
        {"range_overrun", "use-after-poison", " in triple_plus_one"},
    };
    for (size_t i = 0; i < sizeof mistakes / sizeof *mistakes; i++) {
        const char *report = EXITS(scratch_format(SANITIZED "%s 2>&1", mistakes[i][0]), 9, "");
        CONTAINS(report, mistakes[i][1]);
        CONTAINS(report, mistakes[i][2]);
    }
}

Test(tools, address_sanitizer_shows_where_the_program_allocated_and_freed)
{
    static const char *const stacks[] = {"/^freed by/,/^previously/p",
                                         "/^previously/,/^SUMMARY/{/#/p}"};
    for (size_t i = 0; i < sizeof stacks / sizeof *stacks; i++)
        CONTAINS(
            EXITS(scratch_format(SANITIZED "freed 2>&1 | sed -n '%s'; true", stacks[i]), 0, ""),
            " in make ");
}

Test(tools, valgrind_finds_each_mistake_and_nothing_else)
{
    if (!*EXITS("command -v valgrind || true", 0, ""))
        cr_skip_test("valgrind is not installed");
    const char *report =
        EXITS("valgrind --error-exitcode=9 --leak-check=full misuse none overrun underrun freed "
              "freed_in_use kernel_overrun kernel_freed range_overrun 2>&1",
              9, "");
    CONTAINS(report, "0 bytes after a block of size 101 alloc'd");
    CONTAINS(report, "1 bytes before a block of size 102 alloc'd");
    CONTAINS(report, "0 bytes inside a block of size 103 free'd");
    CONTAINS(report, "7 bytes inside a block of size 105 free'd");
    CONTAINS(report, "a block of size 108 alloc'd"); /* a vector may lie partly inside */
    CONTAINS(report, ": fill (k.c:");
    CONTAINS(report, "0 bytes inside a block of size 112 free'd");
    CONTAINS(report, "64 bytes inside a block of size 644 alloc'd");
    CONTAINS(report, "ERROR SUMMARY: 7 errors");
}
