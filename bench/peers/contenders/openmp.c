/* Plain OpenMP as a contender: `parallel for` on the host, with no offload and no settings. */
#include "bench/common/command.h"
#include "bench/peers/contenders/triad.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HUGE_PAGE = 2 << 20 };

static struct triad arrays;

static void compute_directly(const struct workload *work, size_t chunk)
{
    (void)chunk;
    const uint32_t *in = work->in;
    uint32_t *out = work->out;
    size_t items = work->items;
#pragma omp parallel for
    for (size_t i = 0; i < items; i++)
        out[i] = step_once(in[i]);
}

static double direct(const struct request *request)
{
    return time_stream(request, compute_directly, 1);
}

static void *allocate_huge(size_t bytes)
{
    size_t rounded = (bytes + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
    void *array = command_need(aligned_alloc(HUGE_PAGE, rounded));
    if (madvise(array, rounded, MADV_HUGEPAGE) != 0)
        exit_unavailable("this kernel has no transparent huge pages");
    return array;
}

static void triad_passes(size_t count)
{
    double *a = arrays.a;
    const double *b = arrays.b, *c = arrays.c;
    size_t items = arrays.items;
    while (count-- > 0) {
        double s = triad_next_scalar();
#pragma omp parallel for
        for (size_t i = 0; i < items; i++)
            a[i] = b[i] + s * c[i];
    }
}

static double triad_on(const struct request *request, void *(*allocate)(size_t bytes))
{
    if (arrays.a == NULL) {
        size_t bytes = request->bytes;
        arrays = (struct triad){allocate(bytes), allocate(bytes), allocate(bytes),
                                bytes / sizeof(double)};
#pragma omp parallel for
        for (size_t i = 0; i < arrays.items; i++)
            triad_fill(&arrays, i);
    }
    return triad_time(request, &arrays, triad_passes);
}

static double triad(const struct request *request)
{
    return triad_on(request, must_malloc);
}

static double triad_huge(const struct request *request)
{
    return triad_on(request, allocate_huge);
}

/* The runtime has read its variables before main(). If there are any, the program starts again
 * without them. */
static void restart_with_defaults(char **argv)
{
    char **kept = environ, **each = environ;
    for (; *each != NULL; each++)
        if (strncmp(*each, "OMP_", 4) != 0 && strncmp(*each, "GOMP_", 5) != 0)
            *kept++ = *each;
    if (kept == each)
        return;
    *kept = NULL;

    /* OMP_PROC_BIND has bound this thread to one core by now, and a new program inherits that. */
    cpu_set_t cores;
    if (sched_getaffinity(getppid(), sizeof cores, &cores) == 0 &&
        sched_setaffinity(0, sizeof cores, &cores) == 0)
        execv("/proc/self/exe", argv);
    exit(command_fail(COMMAND_FAILED, "cannot start again without the OMP_ variables: %m"));
}

int main(int argc, char **argv)
{
    static const struct job jobs[] = {
        {"direct", direct}, {"triad", triad}, {"triad-huge", triad_huge}, {0}};
    (void)argc;
    restart_with_defaults(argv);
    return serve(jobs);
}
