#include "../../backends/cuda/mock_driver/mock.h"
#include "driver.h"

#include <fnmatch.h>
#include <string.h>

enum { OUT_OF_MEMORY = 2, ILLEGAL_ADDRESS = 700 };

const char driver_device[] = "cuda";

void driver_fail_nth(unsigned nth, bool loses)
{
    mock_fail_nth(nth, loses ? ILLEGAL_ADDRESS : OUT_OF_MEMORY, loses);
}

const char *driver_failed_function(void)
{
    return mock_failed_function();
}

bool driver_is_blamed(const char *message)
{
    return strstr(message, "CUDA_ERROR_") || strstr(message, "are free");
}

bool driver_has_leftovers(void)
{
    struct mock_counters left = mock_count();
    bool was_a_release = fnmatch("*@(Destroy|Free|Release|Unload|Unregister|Push|Pop)*",
                                 mock_failed_function(), FNM_EXTMATCH) == 0;
    return !was_a_release && left.contexts + left.abandoned > 0;
}
