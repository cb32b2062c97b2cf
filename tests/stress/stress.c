/* The length, the seed and the report of a stress test. */
#include "stress.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

bool stress_is_long(void)
{
    return getenv("FERRY_TEST_LONG") != NULL;
}

uint64_t stress_length(uint64_t quick, uint64_t full)
{
    return stress_is_long() ? full : quick;
}

uint64_t stress_seed(void)
{
    const char *seed = getenv("FERRY_TEST_SEED");
    return seed ? strtoull(seed, NULL, 0) : 1;
}

void stress_report(const char *format, ...)
{
    if (!stress_is_long())
        return;
    char line[512];
    va_list values;
    va_start(values, format);
    vsnprintf(line, sizeof line, format, values);
    va_end(values);
    dprintf(2, "%s::%s: %s\n", criterion_current_test->category, criterion_current_test->name,
            line);
}
