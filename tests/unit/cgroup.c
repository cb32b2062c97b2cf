/* Tests reading a cgroup's limits on memory and cores, from files that each test creates. */
#include "async/os/cgroup.h"

#include "../support/check.h"
#include "../support/scratch.h"

#include <criterion/criterion.h>
#include <string.h>
#include <sys/stat.h>

TestSuite(cgroup, .fini = scratch_release, .timeout = 120);

#define V1 "sys/fs/cgroup/memory/"
#define V2 "sys/fs/cgroup/"

static void put(const char *name, const char *text)
{
    for (const char *slash = name; (slash = strchr(slash + 1, '/'));)
        mkdir(scratch_path(scratch_format("%.*s", (int)(slash - name), name)), 0700);
    scratch_text(name, text);
}

static size_t limit(void)
{
    return cgroup_limit(scratch_path("."));
}

static size_t room(size_t enough)
{
    return cgroup_room(scratch_path("."), enough);
}

Test(cgroup, the_tightest_of_nested_groups_counts)
{
    EQUAL(limit(), SIZE_MAX);
    put("proc/self/cgroup", "0::/jobs/7/step\n");
    put(V2 "jobs/7/step/memory.max", "max\n");
    EQUAL(limit(), SIZE_MAX);
    EQUAL(room(1), SIZE_MAX);

    put(V2 "jobs/7/memory.max", "5000\n");
    put(V2 "jobs/7/memory.current", "1000\n");
    put(V2 "jobs/memory.max", "9000\n");
    put(V2 "jobs/memory.current", "8000\n");
    put(V2 "jobs/8/memory.max", "10\n");
    EQUAL(limit(), 5000);
    EQUAL(room(1), 1000);
    put(V2 "jobs/memory.current", "9500\n");
    EQUAL(room(1), 0);
}

Test(cgroup, cached_files_count_as_free_and_shared_memory_does_not)
{
    put("proc/self/cgroup", "0::/\n");
    put(V2 "memory.max", "9000\n");
    put(V2 "memory.current", "8900\n");
    put(V2 "memory.stat",
        "anon 900\nfile 8000\nshmem 5000\ninactive_file 2000\nactive_file 1000\n");
    EQUAL(room(101), 3100);

    /* Linux's cache of file names can fill a group, just as cached file contents can. */
    put(V2 "memory.stat", "anon 900\nslab_reclaimable 7000\nslab_unreclaimable 1000\nslab 8000\n");
    EQUAL(room(101), 7100);
}

Test(cgroup, version_1_is_preferred_and_may_be_mounted_from_a_containers_own_group)
{
    put("proc/self/cgroup", "5:cpu:/other\n4:memory:/docker/abc\n0::/\n");
    put(V2 "memory.max", "10\n");
    put(V1 "memory.limit_in_bytes", "9223372036854771712\n");
    EQUAL(limit(), SIZE_MAX);

    put(V1 "memory.limit_in_bytes", "4000\n");
    put(V1 "memory.usage_in_bytes", "3000\n");
    put(V1 "memory.stat",
        "cache 1\ninactive_file 1\ntotal_inactive_file 500\ntotal_active_file 7\n");
    EQUAL(limit(), 4000);
    EQUAL(room(2000), 1507);
}

Test(cgroup, the_least_quota_of_nested_groups_is_rounded_up_to_cores)
{
    put("proc/self/cgroup", "0::/jobs/7\n");
    put(V2 "jobs/7/cpu.max", "max 100000\n");
    EQUAL(cgroup_cores(scratch_path(".")), SIZE_MAX);
    put(V2 "jobs/7/cpu.max", "800000 100000\n");
    EQUAL(cgroup_cores(scratch_path(".")), 8);
    put(V2 "jobs/cpu.max", "125000 50000\n");
    EQUAL(cgroup_cores(scratch_path(".")), 3);
    put(V2 "cpu.max", "1000 100000\n");
    EQUAL(cgroup_cores(scratch_path(".")), 1);
}

Test(cgroup, version_1_may_mount_the_cpu_controller_with_others)
{
    put("proc/self/cgroup", "6:cpuset:/other\n5:cpuacct,cpu:/docker/abc\n0::/\n");
    put(V2 "cpu.max", "100000 100000\n");
    put(V2 "cpu/cpu.cfs_period_us", "100000\n");
    put(V2 "cpu/cpu.cfs_quota_us", "-1\n");
    EQUAL(cgroup_cores(scratch_path(".")), SIZE_MAX);
    put(V2 "cpu/cpu.cfs_quota_us", "400000\n");
    EQUAL(cgroup_cores(scratch_path(".")), 4);
}
