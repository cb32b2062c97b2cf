/* Several threads that each launch on a device of their own, against as many processes that do the
 * same. The processes share no lock of the library's, so the ratio shows what its locks cost. */
#include "bench/common/command.h"
#include "bench/harness/fresh.h"
#include "bench/harness/launcher.h"
#include "bench/harness/measure.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* A caller is one of those threads or processes. Each launches for a fixed time, so that all are
 * busy throughout, and a machine with few cores takes no longer than one with many. */
enum { CALLERS_MAX = 16, USUAL_MILLISECONDS = 100 };
enum { PROCESSES, THREADS, KINDS };
enum { WAIT_FOR_EACH, BACK_TO_BACK, STYLES };

static const size_t caller_counts[] = {1, 2, 4, CALLERS_MAX};

static const struct style {
    const char *name, *label;
    void (*launch)(struct launcher *launcher, size_t launches);
    size_t batch; /* launches between two readings of the clock */
} styles[STYLES] = {[WAIT_FOR_EACH] = {"wait", "launch and wait", launcher_wait_for_each, 32},
                    [BACK_TO_BACK] = {"back_to_back", "back to back", launcher_back_to_back, 1000}};

/* What a job in a fresh process is given, and what it found. */
struct sample {
    const char *wanted;
    int kind;
    size_t callers;
    double duration;
    double per_launch[STYLES];
};

/* In memory that the processes share. A caller writes only its own entry, which is read after the
 * caller has ended. */
struct group {
    const struct sample *sample;
    pthread_barrier_t barrier;
    struct caller {
        struct group *group;
        struct span {
            double start, end;
            size_t launches;
        } spans[STYLES];
    } callers[CALLERS_MAX];
};

static struct span launch_for(double duration, const struct style *style, struct launcher *launcher)
{
    struct span span = {.start = now()};
    do {
        style->launch(launcher, style->batch);
        span.launches += style->batch;
        span.end = now();
    } while (span.end - span.start < duration);
    return span;
}

/* The barriers keep opening, warming up and closing out of every other caller's timing. */
static void *run_caller(void *data)
{
    struct caller *caller = data;
    struct group *group = caller->group;
    struct rig rig = {.wanted = group->sample->wanted};
    rig_open(&rig);
    struct launcher launcher = launcher_create(&rig);
    for (int style = 0; style < STYLES; style++)
        styles[style].launch(&launcher, styles[style].batch);

    for (int style = 0; style < STYLES; style++) {
        pthread_barrier_wait(&group->barrier);
        caller->spans[style] = launch_for(group->sample->duration, &styles[style], &launcher);
    }
    pthread_barrier_wait(&group->barrier);

    launcher_verify(&launcher);
    launcher_destroy(&launcher);
    rig_close(&rig);
    return NULL;
}

static void run_threads(struct group *group, size_t count)
{
    pthread_t threads[CALLERS_MAX];
    for (size_t i = 0; i < count; i++) {
        int error = pthread_create(&threads[i], NULL, run_caller, &group->callers[i]);
        if (error != 0)
            exit(command_fail(COMMAND_FAILED, "cannot start a thread: %s", strerror(error)));
    }
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

/* If one child fails, this process exits. That kills the others, which would wait for ever. */
static void run_processes(struct group *group, size_t count)
{
    pid_t parent = getpid();
    for (size_t i = 0; i < count; i++) {
        pid_t child = fork();
        if (child < 0)
            exit(command_fail(COMMAND_FAILED, "cannot start a process: %m"));
        if (child == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            if (getppid() == parent)
                run_caller(&group->callers[i]);
            _exit(COMMAND_OK);
        }
    }
    for (size_t i = 0; i < count; i++) {
        int status;
        if (wait(&status) < 0 || !WIFEXITED(status))
            exit(command_fail(COMMAND_FAILED, "a process that launches has died"));
        if (WEXITSTATUS(status) != COMMAND_OK)
            exit(WEXITSTATUS(status));
    }
}

/* The time from the first start to the last end, over the launches of an average caller. */
static double seconds_per_launch(const struct group *group, size_t count, int style)
{
    double start = INFINITY, end = 0, launches = 0;
    for (size_t i = 0; i < count; i++) {
        const struct span *span = &group->callers[i].spans[style];
        start = fmin(start, span->start);
        end = fmax(end, span->end);
        launches += (double)span->launches;
    }
    return (end - start) * (double)count / launches;
}

static void take_sample(void *data)
{
    struct sample *sample = data;
    struct group *group =
        mmap(NULL, sizeof *group, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (group == MAP_FAILED)
        exit(command_fail(COMMAND_FAILED, "cannot map a shared page: %m"));
    group->sample = sample;
    for (size_t i = 0; i < sample->callers; i++)
        group->callers[i].group = group;

    pthread_barrierattr_t shared;
    pthread_barrierattr_init(&shared);
    pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(&group->barrier, &shared, (unsigned)sample->callers);
    pthread_barrierattr_destroy(&shared);

    if (sample->kind == THREADS)
        run_threads(group, sample->callers);
    else
        run_processes(group, sample->callers);
    for (int style = 0; style < STYLES; style++)
        sample->per_launch[style] = seconds_per_launch(group, sample->callers, style);

    pthread_barrier_destroy(&group->barrier);
    munmap(group, sizeof *group);
}

static struct figure *add_timing(struct report *report, int style, int kind, size_t callers)
{
    static const char *const singulars[] = {[PROCESSES] = "process", [THREADS] = "thread"};
    static const char *const plurals[] = {[PROCESSES] = "processes", [THREADS] = "threads"};
    char name[sizeof report->figures->name];
    snprintf(name, sizeof name, "%s_%s_%zu", styles[style].name, plurals[kind], callers);
    return report_figure(report, name, UNIT_SECONDS, "%s, %zu %s", styles[style].label, callers,
                         callers == 1 ? singulars[kind] : plurals[kind]);
}

static void add_ratio(struct report *report, int style, size_t callers,
                      struct figure *const timings[KINDS])
{
    char name[sizeof report->figures->name], label[sizeof report->figures->label];
    snprintf(name, sizeof name, "%s_cost_%zu", styles[style].name, callers);
    snprintf(label, sizeof label, "%s, threads / processes, %zu each", styles[style].label,
             callers);
    report_ratio(report, name, timings[THREADS], timings[PROCESSES], label);
}

/* On a GPU the processes would take turns and the threads would not, and a new process is not a
 * rank of an MPI job. */
static bool is_comparable(const struct rig *rig)
{
    return strcmp(rig->name, "process") == 0 || strcmp(rig->name, "host") == 0;
}

static void measure_count(const struct rig *rig, struct report *report, size_t callers)
{
    struct figure *timings[STYLES][KINDS];
    for (int style = 0; style < STYLES; style++)
        for (int kind = 0; kind < KINDS; kind++) {
            timings[style][kind] = add_timing(report, style, kind, callers);
            if (!is_comparable(rig))
                figure_give_up(timings[style][kind], "it runs only on process and host");
        }

    for (int round = WARM_UP; round < rig->rounds && is_comparable(rig); round++)
        for (int kind = 0; kind < KINDS; kind++) {
            struct sample sample = {.wanted = rig->wanted,
                                    .kind = kind,
                                    .callers = callers,
                                    .duration = (double)rig_scale(rig, USUAL_MILLISECONDS) / 1000};
            fresh_run(take_sample, &sample, sizeof sample);
            for (int style = 0; style < STYLES; style++)
                figure_record(timings[style][kind], round, sample.per_launch[style]);
        }

    for (int style = 0; style < STYLES; style++)
        add_ratio(report, style, callers, timings[style]);
}

static void run(const struct rig *rig, struct report *report)
{
    for (size_t i = 0; i < sizeof caller_counts / sizeof *caller_counts; i++)
        measure_count(rig, report, caller_counts[i]);
}

const struct measure threads_measure = {
    "threads", "launches from several threads, each on its own device", run};
