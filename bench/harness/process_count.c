/* Reads this process's counters from getrusage(), and the worker's from /proc. */
#include "bench/harness/process_count.h"

#include "bench/common/command.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

/* Scans by `format` for one or two numbers after `marker` in a file, and adds them. */
static double scan_file(const char *path, const char *marker, const char *format)
{
    char text[8192];
    FILE *file = fopen(path, "re");
    if (file == NULL)
        exit(command_fail(COMMAND_IO, "cannot open %s: %m", path));
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);

    const char *found = strstr(text, marker);
    double first, second = 0;
    if (found == NULL || sscanf(found + strlen(marker), format, &first, &second) < 1)
        exit(command_fail(COMMAND_IO, "cannot find a counter in %s", path));
    return first + second;
}

double process_count_faults(pid_t worker)
{
    double faults = 0;
    if (worker != 0) {
        /* After the name: state, five ids, flags, then minflt, cminflt and majflt. */
        char path[64];
        snprintf(path, sizeof path, "/proc/%d/stat", worker);
        faults = scan_file(path, ") ", "%*c %*d %*d %*d %*d %*d %*u %lf %*u %lf");
    }
    struct rusage own;
    getrusage(RUSAGE_SELF, &own);
    return faults + (double)(own.ru_minflt + own.ru_majflt);
}

static const char voluntary[] = "\nvoluntary_ctxt_switches:";
static const char involuntary[] = "\nnonvoluntary_ctxt_switches:";

static double sum_over_threads(pid_t worker, const char *marker)
{
    double sum = 0;
    if (worker != 0) {
        glob_t paths;
        process_list_threads(worker, "/status", &paths);
        for (size_t i = 0; i < paths.gl_pathc; i++)
            sum += scan_file(paths.gl_pathv[i], marker, "%lf");
        globfree(&paths);
    }
    return sum;
}

static double own_switches(int who)
{
    struct rusage usage;
    getrusage(who, &usage);
    return (double)(usage.ru_nvcsw + usage.ru_nivcsw);
}

double process_count_sleeps(pid_t worker)
{
    double sleeps = sum_over_threads(worker, voluntary);
    struct rusage own;
    getrusage(RUSAGE_SELF, &own);
    return sleeps + (double)own.ru_nvcsw;
}

double process_count_switches_of_others(pid_t worker)
{
    /* Retry if this thread was switched out between the readings, as that would count as another
     * thread's switch. */
    double mine, all;
    do {
        mine = own_switches(RUSAGE_THREAD);
        all = own_switches(RUSAGE_SELF);
    } while (own_switches(RUSAGE_THREAD) != mine);
    return all - mine + sum_over_threads(worker, voluntary) + sum_over_threads(worker, involuntary);
}

static double resident(pid_t pid)
{
    /* Unlike those in `status`, this figure comes from the page tables and is exact. */
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/smaps_rollup", pid);
    return scan_file(path, "\nRss:", "%lf") * 1024;
}

double process_count_resident(pid_t worker)
{
    return resident(getpid()) + (worker != 0 ? resident(worker) : 0);
}

double process_cpu_seconds(pid_t pid)
{
    clockid_t clock;
    struct timespec time;
    if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &time) != 0)
        exit(command_fail(COMMAND_FAILED, "cannot read the CPU clock of process %d", pid));
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

void process_list_threads(pid_t pid, const char *suffix, glob_t *paths)
{
    char pattern[64];
    snprintf(pattern, sizeof pattern, "/proc/%d/task/*%s", pid, suffix);
    if (glob(pattern, GLOB_NOSORT, NULL, paths) != 0)
        exit(command_fail(COMMAND_IO, "cannot list the threads of process %d in /proc", pid));
}
