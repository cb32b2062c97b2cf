/* tour_cuda|tour_opencl N short|lost
 *
 * Takes the tour on a driver whose Nth call finds no memory, or loses the device. Prints the
 * function and what came of it, or nothing if there is no Nth call. */
#include "driver.h"
#include "tour.h"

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
        tour_fail("after %s failed, %s gave %s%s: %s", driver_failed_function(), call,
                  ferry_status_name(status), clear ? " again" : "", ferry_error());
    lost |= status == FERRY_DEVICE_LOST;
    return !loses;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        tour_fail("usage: %s N short|lost", argv[0]);
    alarm(60); /* ends a hang */
    struct tour_options options = {driver_device, .failed = on_failure};
    loses = strcmp(argv[2], "lost") == 0;
    tour_prepare();
    driver_fail_nth((unsigned)strtoul(argv[1], NULL, 10), loses);
    ferry_status status = tour_run(&options);
    driver_fail_nth(0, false);
    const char *function = driver_failed_function();
    if (!function)
        return 0;
    if (driver_has_leftovers())
        tour_fail("after %s failed, the driver was not given all back", function);
    if (status != FERRY_OK && !loses) { /* a new device must work */
        lost = false;
        tour_run(&options);
    }
    dprintf(STDOUT_FILENO, "%s %s\n", function, failures ? "reported" : "absorbed");
    return 0;
}
