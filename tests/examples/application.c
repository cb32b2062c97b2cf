/* Sets the test's folder up as a user's copy of docs/examples. */
#include "application.h"

#include <stdlib.h>

void application_enter(const char *kernels, const char *tool, const char *probe)
{
    const char *chosen = getenv("FERRY_DEVICE");
    const char *device = scratch_format("%s", chosen ? chosen : "process");
    shell_enter();
    EQUAL(setenv("FERRY_DEVICE", device, 1), 0);
    if (system(scratch_format("%s > /dev/null 2>&1", probe)) != 0)
        cr_skip_test("%s is not installed", tool);
    const char *original = scratch_format("%s/docs/examples/%s", TEST_SOURCE_DIR, kernels);
    scratch_text(kernels, scratch_read(original, NULL));
}

void mutate(const char *file, const char *script)
{
    PRINTS(scratch_format("sed -i.good '%s' %s && ! cmp -s %s %s.good", script, file, file, file),
           "");
}
