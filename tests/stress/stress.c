#include "trial.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

bool trial_is_long(void)
{
    return getenv("FERRY_TEST_LONG") != NULL;
}

uint64_t trial_length(uint64_t quick, uint64_t full)
{
    return trial_is_long() ? full : quick;
}

uint64_t trial_seed(void)
{
    const char *seed = getenv("FERRY_TEST_SEED");
    return seed ? strtoull(seed, NULL, 0) : 1;
}

void trial_report(const char *format, ...)
{
    if (!trial_is_long())
        return;
    char line[512];
    va_list values;
    va_start(values, format);
    vsnprintf(line, sizeof line, format, values);
    va_end(values);
    dprintf(2, "%s::%s: %s\n", criterion_current_test->category, criterion_current_test->name,
            line);
}
