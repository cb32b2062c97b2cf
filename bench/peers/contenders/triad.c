/* Times the triad, and checks its result. */
#include "bench/peers/contenders/triad.h"

#include "bench/common/command.h"

#include <stdlib.h>

static double scalar = 1;

double triad_next_scalar(void)
{
    return ++scalar;
}

double triad_time(const struct request *request, const struct triad *arrays,
                  void (*passes)(size_t count))
{
    if (request->bytes != arrays->items * sizeof(double))
        exit(command_fail(COMMAND_USAGE, "every triad must have the first one's %zu doubles",
                          arrays->items));
    double seconds = repeat(request, passes, 1);
    for (size_t i = 0; i < arrays->items; i++) {
        double expected = triad_b(i) + scalar * triad_c(i);
        if (arrays->a[i] != expected)
            exit(command_fail(COMMAND_FAILED, "wrong output: item %zu is %.17g, not %.17g", i,
                              arrays->a[i], expected));
    }
    return seconds;
}
