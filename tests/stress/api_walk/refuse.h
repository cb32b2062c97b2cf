/* Makes the system refuse what the library asks of it: heap, mappings, threads, descriptors and
 * children. Requests by libuv and Jansson count as the library's, and so do its jemalloc's. */
#ifndef FERRY_TESTS_REFUSE_H
#define FERRY_TESTS_REFUSE_H

#include <stdbool.h>

/* Counts requests from 1, and refuses the Nth; if `lasting`, all later ones too. */
void refuse_start(unsigned nth, bool lasting);
void refuse_stop(void);

/* The function that was refused first, or NULL if there were fewer requests. */
const char *refused_function(void);

#endif
