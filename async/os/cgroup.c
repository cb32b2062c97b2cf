/* Reads the limits from the files of cgroup versions 1 and 2. uv_get_constrained_memory() is not
 * enough: in libuv 1.44 it reads only one file, at the top of a version 1 hierarchy. */
#include "async/os/cgroup.h"

#include "async/os/system.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Version 1 writes "no limit" as a number near 2^63. */
#define NO_LIMIT ((size_t)1 << 62)

static const struct version {
    const char *limit, *usage;
    const char *cached[3]; /* keys of memory.stat, or NULL; none counts shared memory */
    const char *quota;
    const char *period; /* NULL if the period follows the quota in the same file */
} version_1 = {"memory.limit_in_bytes",
               "memory.usage_in_bytes",
               {"\ntotal_inactive_file ", "\ntotal_active_file "},
               "cpu.cfs_quota_us",
               "cpu.cfs_period_us"},
  version_2 = {"memory.max",
               "memory.current",
               {"\ninactive_file ", "\nactive_file ", "\nslab_reclaimable "},
               "cpu.max",
               NULL};

struct group {
    const struct version *version;
    char folder[PATH_MAX];
    size_t top; /* the length of the mount point's path, within `folder` */
};

static void read_in(const char *folder, const char *name, char *text, size_t size)
{
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    file_read_start(path, text, size);
}

static bool is_listed(char *list, const char *word)
{
    for (const char *item; (item = strsep(&list, ","));)
        if (strcmp(item, word) == 0)
            return true;
    return false;
}

/* Finds this process's group for a controller. Each line of /proc/self/cgroup is
 * NUMBER:CONTROLLERS:PATH, and the line for version 2 lists no controllers. If both versions are
 * mounted, a controller belongs to version 1 if a version 1 line lists it. */
static bool find_group(const char *root, const char *controller, struct group *group)
{
    char text[8 * KIB], *rest = text, *path = NULL;
    read_in(root, "proc/self/cgroup", text, sizeof text);
    bool is_version_1 = false;
    for (char *line; !is_version_1 && (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        char *controllers = strsep(&line, ":");
        if (line && (!*controllers || (is_version_1 = is_listed(controllers, controller))))
            path = line;
    }
    if (!path)
        return false;
    group->version = is_version_1 ? &version_1 : &version_2;
    int top = snprintf(group->folder, PATH_MAX, "%s/sys/fs/cgroup%s%s", root,
                       is_version_1 ? "/" : "", is_version_1 ? controller : "");
    if ((group->top = (size_t)top) + strlen(path) >= PATH_MAX)
        return false;
    stpcpy(group->folder + top, strcmp(path, "/") == 0 ? "" : path);
    return true;
}

/* Moves to the parent group, or returns false at the top. A container may have its own group
 * mounted as the top, so the walk continues past folders that do not exist. */
static bool go_up(struct group *group)
{
    char *slash = strrchr(group->folder + group->top, '/');
    if (slash)
        *slash = '\0';
    return slash;
}

static size_t read_number(const struct group *group, const char *name, size_t otherwise)
{
    char text[32], *end;
    read_in(group->folder, name, text, sizeof text);
    size_t number = strtoull(text, &end, 10);
    return end > text && number < NO_LIMIT ? number : otherwise;
}

static size_t read_cached(const struct group *group)
{
    char text[8 * KIB];
    read_in(group->folder, "memory.stat", text, sizeof text);
    size_t bytes = 0;
    for (size_t i = 0; i < COUNT_OF(group->version->cached); i++) {
        const char *name = group->version->cached[i], *line = name ? strstr(text, name) : NULL;
        bytes += line ? strtoull(line + strlen(name), NULL, 10) : 0;
    }
    return bytes;
}

size_t cgroup_limit(const char *root)
{
    struct group group;
    size_t least = SIZE_MAX;
    for (bool more = find_group(root, "memory", &group); more; more = go_up(&group))
        least = min_size(least, read_number(&group, group.version->limit, SIZE_MAX));
    return least;
}

size_t cgroup_room(const char *root, size_t enough)
{
    struct group group;
    size_t least = SIZE_MAX;
    for (bool more = find_group(root, "memory", &group); more; more = go_up(&group)) {
        size_t limit = read_number(&group, group.version->limit, SIZE_MAX);
        if (limit == SIZE_MAX)
            continue;
        size_t used = read_number(&group, group.version->usage, 0);
        if (used > limit || limit - used < enough)
            used -= min_size(used, read_cached(&group));
        least = min_size(least, limit - min_size(used, limit));
    }
    return least;
}

size_t cgroup_cores(const char *root)
{
    struct group group;
    size_t least = SIZE_MAX;
    for (bool more = find_group(root, "cpu", &group); more; more = go_up(&group)) {
        char text[64], *end;
        read_in(group.folder, group.version->quota, text, sizeof text);
        long long quota = strtoll(text, &end, 10); /* "max" or -1 means no quota */
        if (quota <= 0)
            continue;
        size_t period = group.version->period ? read_number(&group, group.version->period, 0)
                                              : strtoull(end, NULL, 10);
        if (period > 0)
            least = min_size(least, ((size_t)quota + period - 1) / period);
    }
    return least;
}
