/* A stream of signals to this process, whose handler interrupts system calls for good. */
#ifndef FERRY_TESTS_STORM_H
#define FERRY_TESTS_STORM_H

#include <stdbool.h>

bool storm_start(long per_second);

/* Returns how many were handled. */
unsigned long storm_stop(void);

#endif
