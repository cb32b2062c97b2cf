/* api_walk_refusal DEVICE N once|lasting
 *
 * Runs the API walk with the library's Nth request refused. A lasting shortage goes on until a call
 * fails. Prints the function and what came of it, or nothing if there is no Nth request. */
#include "api_walk.h"
#include "leak_check.h"
#include "refuse.h"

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
        api_walk_fail("after %s was refused, %s gave %s%s: %s", refused_function(), call,
                      ferry_status_name(status), clear ? " again" : "", ferry_error());
    return true;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        api_walk_fail("usage: api_walk_refusal DEVICE N once|lasting");
    alarm(60); /* ends a hang */
    uv_loop_t loop;
    if (uv_loop_init(&loop) != 0)
        api_walk_fail("cannot make a loop");
    struct api_walk_options options = {argv[1], &loop, on_failure};
    api_walk_prepare();
    leak_check_start(0);

    refuse_start((unsigned)strtoul(argv[2], NULL, 10), strcmp(argv[3], "lasting") == 0);
    ferry_status status = api_walk_run(&options);
    refuse_stop();
    if (status != FERRY_OK) /* the close, which cannot be tried again */
        api_walk_run(&options);
    if (strcmp(argv[1], "process") == 0 ||
        strcmp(argv[1], "host") == 0) /* a driver keeps its own */
        leak_check();
    uv_loop_close(&loop);
    if (refused_function())
        dprintf(STDOUT_FILENO, "%s %s\n", refused_function(), failures ? "reported" : "absorbed");
    return 0; /* or else what the sanitizer makes of the heap */
}
