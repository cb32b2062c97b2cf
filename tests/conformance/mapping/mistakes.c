/* Each mistake with a mapping gets a status, a message with the ranges, and changes nothing. */
#include "support/mapped.h"

static char *host; /* 12 KiB, of which the middle third is mapped once */
static char *mapped;

static void set_up(void)
{
    fixture_set_up();
    host = (char *)scratch_words(3 * KIB, 1);
    mapped = host + 4096;
    OK(MAP(ferry_in(mapped, 4096)));
}

SUITE_WITH(mapping_mistakes, set_up);

static void check_nothing_changed(void)
{
    MOVED(4096, 0);
    EQUAL(device_info(device).launches, 0);
    HOLDS(!is_mapped(host) && !is_mapped(mapped + 4096));
    OK(UNMAP(ferry_out(mapped, 4096)));
    NOTHING_IS_MAPPED();
    ALL_WORDS((uint32_t *)host, 3 * KIB, 1);
}

enum call { MAPS = 1, UPDATES = 2, UNMAPS = 4, LAUNCHES = 8, ALL = 15 };

/* Each of `calls` gets a range that is right and then `wrong`. */
static void check_refused(unsigned calls, ferry_arg wrong, ferry_status status, const void *named,
                          const void *also_named)
{
    ferry_kernel *triple = portable_kernel(device, "triple_plus_one");
    const ferry_arg args[] = {ferry_in(mapped, 8), wrong, ferry_u64(1)};
    for (unsigned call = MAPS; call <= LAUNCHES; call *= 2) {
        if (!(calls & call))
            continue;
        ferry_signal done;
        GIVES(status, call == MAPS      ? ferry_map(queue, args, 2, &done)
                      : call == UPDATES ? ferry_update(queue, args, 2, &done)
                      : call == UNMAPS  ? ferry_unmap(queue, args, 2, &done)
                                        : ferry_launch(queue, triple, 1, args, 3, &done));
        if (named)
            ERROR_NAMES(named);
        if (also_named)
            ERROR_NAMES(also_named);
        GIVES(status, ferry_wait(done, 0));
    }
}

Test(mapping_mistakes, a_range_that_is_not_mapped)
{
    check_refused(UPDATES | UNMAPS, ferry_out(host, 100), FERRY_NOT_PRESENT, host, NULL);
    check_refused(ALL & ~MAPS, ferry_nocopy(host, 4096), FERRY_NOT_PRESENT, host, NULL);
    check_refused(ALL, ferry_present(mapped + 4096), FERRY_NOT_PRESENT, mapped + 4096, NULL);
    GIVES(FERRY_NOT_PRESENT, ferry_lookup(device, mapped - 1, &(ferry_buffer){0}, &(size_t){0}));
    ERROR_NAMES(mapped - 1);
    check_nothing_changed();
}

/* OpenMP_VV#484 */
Test(mapping_mistakes, a_range_that_is_partly_mapped)
{
    check_refused(ALL, ferry_in(mapped + 4000, 200), FERRY_OVERLAP, mapped + 4000, mapped);
    check_refused(ALL, ferry_out(mapped - 8, 9), FERRY_OVERLAP, mapped - 8, mapped);
    check_refused(ALL, ferry_nocopy(host, 12 * KIB), FERRY_OVERLAP, host, mapped);
    check_nothing_changed();
}

Test(mapping_mistakes, two_new_ranges_that_overlap_in_part)
{
    GIVES(FERRY_OVERLAP, MAP(ferry_in(host, 100), ferry_in(host + 96, 100)));
    ERROR_NAMES(host);
    ERROR_NAMES(host + 96);
    check_nothing_changed();
}

Test(mapping_mistakes, a_section_past_the_end)
{
    ferry_arg range = ferry_in(mapped + 16, 100);
    check_refused(ALL, ferry_section(range, 96, 5), FERRY_OUT_OF_RANGE, mapped + 16, NULL);
    check_refused(ALL, ferry_section(range, 101, 0), FERRY_OUT_OF_RANGE, mapped + 16, NULL);
    check_refused(ALL, ferry_section(range, 8, SIZE_MAX - 3), FERRY_OUT_OF_RANGE, NULL, NULL);
    check_nothing_changed();
}

Test(mapping_mistakes, a_range_that_is_unmapped_twice)
{
    GIVES(FERRY_NOT_PRESENT, UNMAP(ferry_out(mapped, 4096), ferry_out(mapped, 4096)));
    ERROR_NAMES(mapped);
    check_nothing_changed();
    GIVES(FERRY_NOT_PRESENT, UNMAP(ferry_out(mapped, 4096)));
    ERROR_NAMES(mapped);
}

Test(mapping_mistakes, a_unique_range_that_has_a_mapping)
{
    check_refused(MAPS, ferry_unique(ferry_in(mapped + 64, 8)), FERRY_ALREADY_MAPPED, mapped + 64,
                  mapped);
    CONTAINS(ferry_status_name(FERRY_ALREADY_MAPPED), "FERRY_ALREADY_MAPPED");
    OK(MAP(ferry_unique(ferry_nocopy(host, 4096))));
    OK(UNMAP(ferry_present(host)));
    check_nothing_changed();
}

Test(mapping_mistakes, something_that_is_no_range)
{
    check_refused(ALL, ferry_in(NULL, 4), FERRY_INVALID, NULL, NULL);
    check_refused(ALL, ferry_in(host, SIZE_MAX), FERRY_INVALID, NULL, NULL);
    check_refused(ALL, ferry_u32(1), FERRY_INVALID, NULL, NULL);
    check_refused(ALL, ferry_section(ferry_u64(1), 0, 4), FERRY_INVALID, NULL, NULL);
    check_refused(ALL, ferry_aligned(ferry_in(mapped, 8), 48), FERRY_INVALID, NULL, NULL);
    GIVES(FERRY_INVALID, ferry_map(queue, NULL, 1, NULL));
    GIVES(FERRY_INVALID, ferry_map(NULL, FERRY_ARGS(ferry_in(host, 4)), NULL));
    GIVES(FERRY_INVALID, ferry_lookup(NULL, mapped, &(ferry_buffer){0}, &(size_t){0}));
    check_nothing_changed();
}

Test(mapping_mistakes, a_wrong_count_of_arguments)
{
    GIVES(FERRY_INVALID, ferry_launch(queue, portable_kernel(device, "add"), 1,
                                      FERRY_ARGS(ferry_inout(mapped, 4096), ferry_u32(1)), NULL));
    ERROR_SAYS("add");
    check_nothing_changed();
}

Test(mapping_mistakes, more_than_the_pool_can_hold)
{
    reopen(SIZED(ferry_device_options, .limit = 4 * MIB));
    OK(MAP(ferry_in(mapped, 4096)));
    char *large = scratch_zeros(6 * MIB);
    GIVES(FERRY_NO_MEMORY, MAP(ferry_in(host, 8), ferry_in(mapped, 8), ferry_in(large, 3 * MIB),
                               ferry_in(large + 3 * MIB, 3 * MIB)));
    HOLDS(!is_mapped(large));
    check_nothing_changed();
}
