/* Sizes as people type and read them. */
#include "bench/common/size.h"
#include "support/check.h"

#include <criterion/criterion.h>
#include <string.h>

TestSuite(size, .timeout = 120);

static size_t parsed(const char *text)
{
    size_t size = 0;
    cr_assert_null(size_parse(text, &size), "'%s' was refused", text);
    return size;
}

static const char *problem(const char *text)
{
    size_t size = 7;
    const char *words = size_parse(text, &size);
    cr_assert(words && size == 7, "'%s' was read as %zu", text, size);
    return words;
}

Test(size, a_unit_is_a_power_of_1024_however_it_is_spelled)
{
    const char *spellings[] = {"64M",   "64m",      "64MiB", "64MB",
                               "64 mb", " 64 mib ", "64M\r", "65536K"};
    for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++)
        EQUAL(parsed(spellings[i]), 64 << 20);
    EQUAL(parsed("44B"), 44);
    EQUAL(parsed("1.5G"), 3 << 29);
    EQUAL(parsed("2T"), UINT64_C(2) << 40);
}

Test(size, numbers_are_decimal_unless_they_begin_with_0x)
{
    EQUAL(parsed("0"), 0);
    EQUAL(parsed("010"), 10);
    EQUAL(parsed("0x2c"), 44);
    EQUAL(parsed("1e6"), 1000000);
    EQUAL(parsed("2.5e3"), 2500);
}

Test(size, factors_multiply)
{
    EQUAL(parsed("1920x1080x3"), 6220800);
    EQUAL(parsed("1920 X 1080 * 3"), 6220800);
    EQUAL(parsed("640×480"), 307200);
    EQUAL(parsed("4Kx2"), 8192);
}

Test(size, overflow_is_refused_and_the_largest_size_is_exact)
{
    EQUAL(parsed("18446744073709551615"), SIZE_MAX);
    CONTAINS(problem("18446744073709551616"), "too large");
    CONTAINS(problem("16384P"), "too large");
    CONTAINS(problem("4Gx4G"), "too large");
    CONTAINS(problem("1e99999x0"), "too large");
}

Test(size, nothing_is_guessed)
{
    const char *malformed[] = {"", "M", "64Q", "64MM", "64iB", "2x", "x2", "48,000", "1 2", "inf"};
    for (size_t i = 0; i < sizeof malformed / sizeof *malformed; i++)
        CONTAINS(problem(malformed[i]), "is not a size");
    CONTAINS(problem("-1"), "negative");
    CONTAINS(problem("48.000"), "decimal point");
    CONTAINS(problem("1.1K"), "whole number");
}

Test(size, is_shown_in_about_three_digits)
{
    HOLDS(strcmp(size_format(0).text, "0 B") == 0);
    HOLDS(strcmp(size_format(1023).text, "1023 B") == 0);
    HOLDS(strcmp(size_format(64 << 20).text, "64 MiB") == 0);
    HOLDS(strcmp(size_format(3 << 29).text, "1.50 GiB") == 0);
    HOLDS(strcmp(size_format(137090).text, "134 KiB") == 0);
}
