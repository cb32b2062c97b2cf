/* Runs the API walk's programs as children, and collects what they print. */
#include "run_child.h"

#include "../stress.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *run_child(const char *program, const char *format, ...)
{
    enum { MOST = 20000, TAIL = 2048 };
    char words[256];
    va_list values;
    va_start(values, format);
    vsnprintf(words, sizeof words, format, values);
    va_end(values);

    char *log = scratch_path("log"), *printed = scratch_zeros(MOST);
    /* NOLINTNEXTLINE(cert-env33-c) */
    FILE *output = popen(scratch_format("exec '%s/api_walk_%s' %s 2>'%s'",
                                        scratch_built(API_WALK_DIR), program, words, log),
                         "re");
    HOLDS(output != NULL);
    AT_MOST(fread(printed, 1, MOST - 1, output), MOST - 2);
    int status = pclose(output);
    if (status != 0) {
        size_t bytes;
        const char *complaint = scratch_read(log, &bytes);
        check_fail(__FILE__, __LINE__, "api_walk_%s %s ended with status 0x%x: %s", program, words,
                   status, complaint + (bytes > TAIL ? bytes - TAIL : 0));
    }
    return printed;
}

void run_child_sweep(const char *program, const char *before, const char *after,
                     unsigned quick_step)
{
    uint64_t state = stress_seed() + strlen(before) + (uint64_t)*after;
    size_t step = stress_length(quick_step, 1), reported = 0, absorbed = 0;
    for (size_t first = 1;; first += step) {
        const char *outcome =
            run_child(program, "%s %zu %s", before, first + random_next(&state) % step, after);
        if (!*outcome)
            break;
        ++*(strstr(outcome, "reported") ? &reported : &absorbed);
    }
    HOLDS(stress_is_long() ? reported > 0 : reported + absorbed > 0);
    stress_report("%s%s%s: %zu failures gave an error, and %zu were absorbed", before,
                  *before ? ", " : "", after, reported, absorbed);
}

void run_child_enable_profiling(void)
{
    setenv("FERRY_REPORT", "2", 1);
    setenv("FERRY_TRACE", scratch_path("trace.json"), 1);
}
