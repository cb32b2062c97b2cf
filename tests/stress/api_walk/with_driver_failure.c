/* api_walk_cuda|api_walk_opencl N short|lost
 *
 * Runs the API walk on a driver whose Nth call finds no memory, or loses the device. Prints the
 * function and what came of it, or nothing if there is no Nth call. */
#include "api_walk.h"
#include "driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int failures;
static bool loses, lost;

static bool on_failure(ferry_status status, const char *call)
{
    bool clear = driver_is_blamed(ferry_error());
    if (!clear || !driver_failed_function() || (++failures > 1 && !lost && !loses))
        api_walk_fail("after %s failed, %s gave %s%s: %s", driver_failed_function(), call,
                      ferry_status_name(status), clear ? " again" : "", ferry_error());
    lost |= status == FERRY_DEVICE_LOST;
    return !loses;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        api_walk_fail("usage: %s N short|lost", argv[0]);
    alarm(60); /* ends a hang */
    struct api_walk_options options = {driver_device, .failed = on_failure};
    loses = strcmp(argv[2], "lost") == 0;
    api_walk_prepare();
    driver_fail_nth((unsigned)strtoul(argv[1], NULL, 10), loses);
    ferry_status status = api_walk_run(&options);
    driver_fail_nth(0, false);
    const char *function = driver_failed_function();
    if (!function)
        return 0;
    if (driver_has_leftovers())
        api_walk_fail("after %s failed, the driver was not given all back", function);
    if (status != FERRY_OK && !loses) { /* a new device must work */
        lost = false;
        api_walk_run(&options);
    }
    dprintf(STDOUT_FILENO, "%s %s\n", function, failures ? "reported" : "absorbed");
    return 0;
}
