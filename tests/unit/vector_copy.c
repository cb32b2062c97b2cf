/* Tests each code path of vector_copy() that this CPU has, at every alignment of the source and the
 * destination. */
#include "async/os/vector_copy.h"

#include "../support/check.h"
#include "../support/scratch.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

TestSuite(vector_copy, .fini = scratch_release, .timeout = 120);

enum { ROOM = 16 << 10, MARGIN = 128 };

static const size_t sizes[] = {0, 1, 1023, 1024, 1087, 4095, 4096, 4097, 4223, 9001};

static void use_path(const char *name)
{
    setenv("FERRY_COPY", name, 1);
    if (vector_copy_choose() == FERRY_UNAVAILABLE)
        cr_skip_test("this CPU has no %s", name);
    cr_assert_str_eq(vector_copy_path(), name);
}

static void check_copies(void)
{
    const char *from = scratch_noise(ROOM, 1), *old = scratch_noise(ROOM, 2);
    char *to = scratch_zeros(ROOM), *expected = scratch_zeros(ROOM);
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        for (size_t round = 0; round < 2 * CACHE_LINE; round++) {
            size_t at = MARGIN + round % CACHE_LINE, start = round * 7 % 67;
            memcpy(to, old, ROOM);
            memcpy(expected, old, ROOM);
            memcpy(expected + at, from + start, sizes[i]);
            vector_copy(to + at, from + start, sizes[i], round >= CACHE_LINE);
            SAME_BYTES(to, expected, ROOM);
        }
}

/* With `in_place`, the in copy overwrites the source of the out copy. */
static void check_pairs(bool in_place)
{
    const char *source = scratch_noise(ROOM, 3), *old = scratch_noise(3 * ROOM, 4);
    char *got = scratch_zeros(3 * ROOM), *expected = scratch_zeros(3 * ROOM);
    uint64_t seed = 5;
    for (size_t round = 0; round < 600; round++) {
        size_t sink = MARGIN + random_next(&seed) % CACHE_LINE;
        size_t out = ROOM + MARGIN + random_next(&seed) % CACHE_LINE;
        size_t in = in_place ? out : 2 * ROOM + MARGIN + random_next(&seed) % CACHE_LINE;
        struct copy_pair pair = {got + sink,
                                 got + in,
                                 got + out,
                                 source + random_next(&seed) % CACHE_LINE,
                                 sizes[random_next(&seed) % COUNT_OF(sizes)],
                                 sizes[random_next(&seed) % COUNT_OF(sizes)]};
        memcpy(got, old, 3 * ROOM);
        memcpy(expected, old, 3 * ROOM);
        memcpy(expected + sink, old + out, pair.out_bytes);
        memcpy(expected + in, pair.in_from, pair.in_bytes);
        vector_copy_pair(pair, round % 4 != 0);
        SAME_BYTES(got, expected, 3 * ROOM);
    }
}

static void check_path(const char *name)
{
    use_path(name);
    check_copies();
    check_pairs(false);
    check_pairs(true);
}

/* clang-format off */
Test(vector_copy, avx512_copies_just_the_bytes_asked_for) { check_path("avx512"); }
Test(vector_copy, avx2_copies_just_the_bytes_asked_for) { check_path("avx2"); }
Test(vector_copy, sse2_copies_just_the_bytes_asked_for) { check_path("sse2"); }
Test(vector_copy, neon_copies_just_the_bytes_asked_for) { check_path("neon"); }
Test(vector_copy, portable_copies_just_the_bytes_asked_for) { check_path("portable"); }
/* clang-format on */

Test(vector_copy, the_default_is_the_widest_path_that_the_cpu_has)
{
    static const char *const paths[] = {"avx512", "avx2", "sse2", "neon", "portable"};
    size_t widest = 0;
    while (setenv("FERRY_COPY", paths[widest], 1), vector_copy_choose() != FERRY_OK)
        widest++;
    setenv("FERRY_COPY", "PORTABLE", 1);
    OK(vector_copy_choose());
    setenv("FERRY_COPY", "", 1);
    OK(vector_copy_choose());
    cr_assert_str_eq(vector_copy_path(), paths[widest]);
}
