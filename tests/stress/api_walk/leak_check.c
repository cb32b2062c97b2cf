/* Looks in /proc for descriptors, threads and mappings that an API walk has left behind. */
#include "leak_check.h"

#include "api_walk.h"

#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int descriptors;

static int count(const char *folder)
{
    DIR *listing = opendir(folder);
    if (!listing)
        api_walk_fail("cannot list %s", folder);
    int entries = 0;
    while (readdir(listing))
        entries++;
    closedir(listing);
    return entries;
}

/* By name, as a sanitizer may have started one of its own. */
static int count_threads(void)
{
    glob_t names;
    if (glob("/proc/self/task/*/comm", 0, NULL, &names) != 0)
        api_walk_fail("cannot list the threads");
    int found = 0;
    for (size_t i = 0; i < names.gl_pathc; i++) {
        char name[32] = "";
        int fd = open(names.gl_pathv[i], O_RDONLY | O_CLOEXEC);
        found += read(fd, name, sizeof name - 1) > 0 && strstr(name, "ferry-");
        close(fd);
    }
    globfree(&names);
    return found;
}

/* Only the library's mappings are marked as not to be copied by a fork. */
static int count_mappings(void)
{
    FILE *maps = fopen("/proc/self/smaps", "re");
    if (!maps)
        api_walk_fail("cannot read the mappings");
    int found = 0;
    for (char line[512]; fgets(line, sizeof line, maps);)
        found += (strstr(line, "VmFlags:") && strstr(line, " dc ")) || strstr(line, "memfd:ferry");
    fclose(maps);
    return found;
}

void leak_check_start(int lasting)
{
    descriptors = count("/proc/self/fd") + lasting;
}

void leak_check(void)
{
    int extra = count("/proc/self/fd") - descriptors;
    if (extra > 0)
        api_walk_fail("%d descriptors are left", extra);
    if (waitpid(-1, NULL, WNOHANG) >= 0)
        api_walk_fail("a child is left");
    if ((extra = count_mappings()) > 0)
        api_walk_fail("%d mappings are left", extra);
    /* A thread is still listed for a moment after it has been joined. */
    for (int naps = 0; (extra = count_threads()) > 0; naps++)
        if (naps < 10000)
            poll(NULL, 0, 1);
        else
            api_walk_fail("%d threads are left", extra);
}
