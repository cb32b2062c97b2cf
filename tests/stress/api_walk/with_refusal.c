/* tour_starved DEVICE N once|lasting
 *
 * Takes the tour with the library's Nth request refused. A lasting shortage goes on until a call
 * fails. Prints the function and what came of it, or nothing if there is no Nth request. */
#include "refuse.h"
#include "remains.h"
#include "tour.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <uv.h>

static int failures;

static bool on_failure(ferry_status status, const char *call)
{
    static const char *const causes[] = {"out of memory", "Cannot allocate memory",
                                         "not enough memory", "oo many open files",
                                         "esource temporarily unavailable"};
    refuse_stop();
    bool clear = false;
    for (size_t i = 0; i < sizeof causes / sizeof *causes; i++)
        clear |= strstr(ferry_error(), causes[i]) != NULL;
    clear &= status == FERRY_NO_MEMORY || status == FERRY_IO || status == FERRY_UNAVAILABLE;
    if (!clear || !refused_function() || ++failures > 1)
        tour_fail("after %s was refused, %s gave %s%s: %s", refused_function(), call,
                  ferry_status_name(status), clear ? " again" : "", ferry_error());
    return true;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        tour_fail("usage: tour_starved DEVICE N once|lasting");
    alarm(60); /* ends a hang */
    uv_loop_t loop;
    if (uv_loop_init(&loop) != 0)
        tour_fail("cannot make a loop");
    struct tour_options options = {argv[1], &loop, on_failure};
    tour_prepare();
    remains_mark(0);

    refuse_start((unsigned)strtoul(argv[2], NULL, 10), strcmp(argv[3], "lasting") == 0);
    ferry_status status = tour_run(&options);
    refuse_stop();
    if (status != FERRY_OK) /* the close, which cannot be tried again */
        tour_run(&options);
    if (strcmp(argv[1], "process") == 0 ||
        strcmp(argv[1], "host") == 0) /* a driver keeps its own */
        remains_check();
    uv_loop_close(&loop);
    if (refused_function())
        dprintf(STDOUT_FILENO, "%s %s\n", refused_function(), failures ? "reported" : "absorbed");
    return 0; /* or else what the sanitizer makes of the heap */
}
