/* Two processes count in turns on one shared word: the parent writes the odd numbers. */
#include "bench/harness/cache_line.h"

#include "bench/common/command.h"
#include "bench/harness/rig.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SPINS = 1 << 14, WARM_UP_TRIPS = 100, PATIENCE_SECONDS = 10 };

/* False if the other side seems to have died. The word guards no other memory, so relaxed order
 * is enough here and in the stores. */
static bool await(atomic_size_t *word, size_t value)
{
    double deadline = INFINITY;
    do {
        for (int spin = 0; spin < SPINS; spin++)
            if (atomic_load_explicit(word, memory_order_relaxed) == value)
                return true;
        sched_yield(); /* the other side may be waiting for this core */
        deadline = fmin(deadline, now() + PATIENCE_SECONDS);
    } while (now() < deadline);
    return false;
}

static void ask(atomic_size_t *word, size_t first, size_t trips)
{
    for (size_t trip = first; trip < first + trips; trip++) {
        atomic_store_explicit(word, 2 * trip + 1, memory_order_relaxed);
        if (!await(word, 2 * trip + 2))
            exit(command_fail(COMMAND_FAILED, "the process that returns a cache line has stopped"));
    }
}

static void answer(atomic_size_t *word, size_t trips)
{
    for (size_t trip = 0; trip < trips && await(word, 2 * trip + 1); trip++)
        atomic_store_explicit(word, 2 * trip + 2, memory_order_relaxed);
}

/* A child may start on its parent's core, and stay there for longer than the timing lasts. */
static void keep_off_this_core(pid_t child)
{
    cpu_set_t others;
    int core = sched_getcpu();
    if (core < 0 || sched_getaffinity(0, sizeof others, &others) != 0)
        return;
    CPU_CLR((size_t)core, &others);
    sched_setaffinity(child, sizeof others, &others);
}

double cache_line_round_trip(size_t trips)
{
    atomic_size_t *word =
        mmap(NULL, sizeof *word, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (word == MAP_FAILED)
        exit(command_fail(COMMAND_FAILED, "cannot map a shared page: %m"));
    pid_t child = fork();
    if (child < 0)
        exit(command_fail(COMMAND_FAILED, "cannot start a process to return a cache line: %m"));
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        answer(word, WARM_UP_TRIPS + trips);
        _exit(0);
    }

    keep_off_this_core(child);
    ask(word, 0, WARM_UP_TRIPS);
    double start = now();
    ask(word, WARM_UP_TRIPS, trips);
    double seconds = now() - start;

    waitpid(child, NULL, 0);
    munmap(word, sizeof *word);
    return seconds / (double)trips;
}
