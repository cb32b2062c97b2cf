/* A stream of signals to this process, whose handler makes system calls fail with EINTR. */
#ifndef FERRY_TESTS_SIGNAL_FLOOD_H
#define FERRY_TESTS_SIGNAL_FLOOD_H

#include <stdbool.h>

bool signal_flood_start(long per_second);

/* Returns how many were handled. */
unsigned long signal_flood_stop(void);

#endif
