/* api_walk_resource_limit DEVICE CONDITION NUMBER
 *
 * Runs the API walk under a resource limit or another hostile condition, and prints "ok" or the
 * first failure. Then it lifts any limit, and the API walk must succeed. */
#include "api_walk.h"
#include "leak_check.h"
#include "signal_flood.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

static char outcome[16384] = "ok";
static int limited = -1;
static struct rlimit before;

static bool note_failure(ferry_status status, const char *call)
{
    if (strcmp(outcome, "ok") == 0)
        snprintf(outcome, sizeof outcome, "%s from %.20s: %s", ferry_status_name(status), call,
                 ferry_error());
    return false;
}

static bool allow_no_failure(ferry_status status, const char *call)
{
    api_walk_fail("with the limit lifted, %s gave %s: %s", call, ferry_status_name(status),
                  ferry_error());
}

static bool limit(int resource, size_t most)
{
    limited = resource;
    return getrlimit(resource, &before) == 0 &&
           setrlimit(resource, &(struct rlimit){most < before.rlim_max ? most : before.rlim_max,
                                                before.rlim_max}) == 0;
}

static size_t address_space_in_use(void)
{
    char pages[32] = "";
    int fd = open("/proc/self/statm", O_RDONLY);
    if (read(fd, pages, sizeof pages - 1) <= 0 || close(fd) != 0)
        api_walk_fail("cannot read the size of this process");
    return strtoul(pages, NULL, 10) * (size_t)getpagesize();
}

/* With them, root may lock any memory and write to any folder. */
static bool drop_capabilities(void)
{
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {{0}};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           syscall(SYS_capset, &(struct __user_cap_header_struct){_LINUX_CAPABILITY_VERSION_3, 0},
                   none) == 0;
}

static bool close_streams(size_t bits)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (bits & 1U << fd)
            close(fd);
    return true;
}

static bool break_stderr(void)
{
    int ends[2];
    return pipe(ends) == 0 && close(ends[0]) == 0 && dup2(ends[1], STDERR_FILENO) >= 0 &&
           close(ends[1]) == 0 && signal(SIGPIPE, SIG_DFL) != SIG_ERR;
}

static bool impose(const char *name, size_t number)
{
#define IS(condition) (strcmp(name, condition) == 0)
    if (IS("address-space")) /* beyond what is in use */
        return limit(RLIMIT_AS, address_space_in_use() + number);
    if (IS("descriptors"))
        return limit(RLIMIT_NOFILE, number);
    if (IS("file-size"))
        return signal(SIGXFSZ, SIG_DFL) != SIG_ERR && limit(RLIMIT_FSIZE, number);
    if (IS("locked-memory"))
        return limit(RLIMIT_MEMLOCK, number);
    if (IS("all-memory-locked"))
        return limit(RLIMIT_MEMLOCK, number) && mlockall(MCL_FUTURE) == 0;
    if (IS("no-huge-pages"))
        return prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) == 0;
    if (IS("closed-streams"))
        return close_streams(number);
    if (IS("broken-stderr"))
        return break_stderr();
    if (IS("sigchld-ignored"))
        return signal(SIGCHLD, SIG_IGN) != SIG_ERR;
    if (IS("signals"))
        return signal_flood_start((long)number);
    return IS("none");
}

int main(int argc, char **argv)
{
    if (argc != 4)
        api_walk_fail("usage: api_walk_resource_limit DEVICE CONDITION NUMBER");
    alarm(60); /* ends a hang */
    int output = dup(STDOUT_FILENO);
    struct api_walk_options options = {argv[1], .failed = note_failure};
    api_walk_prepare();
    leak_check_start(2); /* libuv keeps a pipe from its first loop on */
    if (!drop_capabilities() || !impose(argv[2], strtoull(argv[3], NULL, 0)))
        api_walk_fail("cannot impose %s", argv[2]);
    ferry_status status = api_walk_run(&options);

    if (limited >= 0 && (munlockall() != 0 || setrlimit(limited, &before) != 0))
        api_walk_fail("cannot lift the limit");
    options.failed = allow_no_failure;
    if (limited >= 0 && status != FERRY_OK)
        api_walk_run(&options);
    signal_flood_stop();
    leak_check();
    dprintf(output, "%s\n", outcome);
    return 0;
}
