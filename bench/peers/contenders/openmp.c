/* Plain OpenMP as a contender: `parallel for` on the host, with no offload and no settings. */
#include "command.h"
#include "serve.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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

static double direct(const struct order *order)
{
    return time_stream(order, compute_directly, 1);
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
    static const struct job jobs[] = {{"direct", direct}, {0}};
    (void)argc;
    restart_with_defaults(argv);
    return serve(jobs);
}
