/* Under low resource limits and in odd environments, the API works or names what it lacks. */
#include "api_walk/run_child.h"
#include "mounts.h"
#include "stress.h"
#include "support/process_stats.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>

STRESS_SUITE(resource_limits);

static const char *const devices[] = {"process", "host"};

static void require_plain_build(void)
{
#ifdef TEST_SANITIZED
    cr_skip_test("a sanitizer needs address space, descriptors and files of its own");
#endif
}

static bool works(const char *name, const char *condition, size_t number, const char *complaints)
{
    const char *outcome = run_child("resource_limit", "%s %s %zu", name, condition, number);
    if (strcmp(outcome, "ok\n") == 0)
        return true;
    if (fnmatch(scratch_format("*@(%s)*", complaints), outcome, FNM_EXTMATCH) != 0)
        check_fail(__FILE__, __LINE__, "%s with %s %zu: %s", name, condition, number, outcome);
    return false;
}

static void must_work(const char *condition, size_t number)
{
    for (size_t i = 0; i < COUNT(devices); i++)
        HOLDS(works(devices[i], condition, number, "no complaint"));
}

/* Raises the limit from `least` until the API walk succeeds, each time by step + limit / part. */
static void raise_limit_until_ok(const char *condition, size_t least, size_t step, size_t part,
                                 const char *complaints)
{
    require_plain_build();
    for (size_t i = 0; i < COUNT(devices); i++) {
        size_t limit = least, refusals = 0;
        for (; !works(devices[i], condition, limit, complaints); refusals++) {
            limit += step + limit / part;
            AT_MOST(limit, 4 * GIB);
        }
        HOLDS(refusals > 0);
        stress_report("%s: %zu lower limits were named, and %zu was enough", devices[i], refusals,
                      limit);
    }
}

#define NO_MEMORY                                                                                  \
    "Cannot allocate memory|out of memory|not enough memory|cannot start a thread|"                \
    "failed to map segment|limit on the address space"

Test(resource_limits, little_address_space)
{
    raise_limit_until_ok("address-space", 0, stress_length(4 * MIB, 64 * KIB), stress_length(1, 40),
                         NO_MEMORY);
}

Test(resource_limits, few_descriptors)
{
    raise_limit_until_ok("descriptors", 4 + stress_length(stress_seed() % 3, 0),
                         stress_length(3, 1), SIZE_MAX, "oo many open files");
}

Test(resource_limits, small_files)
{
    run_child_enable_profiling();
    raise_limit_until_ok("file-size", 0, stress_length(30000, 100), stress_length(1, 8),
                         "File too large|limit on a file's size|File size limit exceeded");
}

Test(resource_limits, no_locked_memory)
{
    must_work("locked-memory", 0);
}

Test(resource_limits, little_locked_memory_in_a_program_that_locks_all_of_its_own)
{
    require_plain_build();
    for (size_t i = 0; i < COUNT(devices); i++)
        for (size_t limit = 64 * KIB; limit <= 8 * MIB; limit *= stress_length(11, 2))
            works(devices[i], "all-memory-locked", limit,
                  NO_MEMORY "|Resource temporarily unavailable");
}

Test(resource_limits, no_huge_pages)
{
    must_work("no-huge-pages", 0);
}

Test(resource_limits, standard_streams_closed)
{
    run_child_enable_profiling();
    for (size_t bits = stress_length(7, 1); bits <= 7; bits++)
        must_work("closed-streams", bits);
}

Test(resource_limits, a_report_that_nobody_reads)
{
    run_child_enable_profiling();
    must_work("broken-stderr", 0);
}

Test(resource_limits, sigchld_ignored)
{
    must_work("sigchld-ignored", 0);
}

Test(resource_limits, ten_thousand_signals_a_second)
{
    run_child_enable_profiling();
    for (uint64_t round = 0; round < stress_length(1, 100); round++)
        must_work("signals", 10000);
}

Test(resource_limits, no_home_or_a_missing_or_read_only_one)
{
    require_plain_build();
    char *home = scratch_path("home");
    unsetenv("FERRY_CACHE");
    unsetenv("XDG_CACHE_HOME");
    unsetenv("HOME");
    HOLDS(works("process", "none", 0, "no complaint"));

    EQUAL(mkdir(home, 0500), 0);
    setenv("HOME", scratch_format("%s/missing", home), 1);
    HOLDS(works("process", "none", 0, "no complaint"));
    setenv("FERRY_CACHE", home, 1);
    HOLDS(works("host", "none", 0, "no complaint"));
    EQUAL(count_entries(home), 0);
}

Test(resource_limits, a_cache_on_a_full_disk)
{
    char *cache = scratch_path("cache");
    EQUAL(mkdir(cache, 0700), 0);
    mount_own(cache, 4 * KIB);
    setenv("FERRY_CACHE", cache, 1);
    HOLDS(works("process", "none", 0, "no complaint"));
    EQUAL(count_entries(cache), 0);
    EQUAL(umount(cache), 0);
}

/* In the files of both versions, at the top, where any group of this process finds it. */
static void set_group(const char *version_1, const char *version_2, size_t bytes)
{
    const char *paths[] = {scratch_format("/sys/fs/cgroup/memory/memory.%s", version_1),
                           scratch_format("/sys/fs/cgroup/memory.%s", version_2)};
    for (size_t i = 0; i < COUNT(paths); i++) {
        FILE *file = fopen(paths[i], "we");
        HOLDS(file && fprintf(file, "%zu\n", bytes) > 0 && fclose(file) == 0);
    }
}

Test(resource_limits, a_cgroup_bounds_the_default_limit_and_all_growth)
{
    mount_own("/sys/fs/cgroup", MIB);
    EQUAL(mkdir("/sys/fs/cgroup/memory", 0700), 0);
    set_group("limit_in_bytes", "max", 64 * MIB);
    for (size_t i = 0; i < COUNT(devices); i++) {
        ferry_buffer buffer;
        set_group("usage_in_bytes", "current", 0);
        OK(ferry_open(devices[i], NULL, &device));
        EQUAL(device_info(device).max_buffer, 64 * MIB);
        GIVES(FERRY_NO_MEMORY, ferry_alloc(ferry_device_pool(device), 65 * MIB, 0, &buffer));

        set_group("usage_in_bytes", "current", 50 * MIB);
        GIVES(FERRY_NO_MEMORY, ferry_alloc(ferry_device_pool(device), 16 * MIB, 0, &buffer));
        ERROR_SAYS("cgroup");
        set_group("usage_in_bytes", "current", 20 * MIB);
        OK(ferry_alloc(ferry_device_pool(device), 16 * MIB, 0, &buffer));
        OK(ferry_free(buffer));
        OK(ferry_close(device));
    }
}
