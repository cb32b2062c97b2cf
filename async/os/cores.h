/* How many cores the library uses. Nothing here needs the lock. */
#ifndef ASYNC_OS_CORES_H
#define ASYNC_OS_CORES_H

#include "pool/base/base.h"

#define MAX_CORES 4096

/* Those of the calling thread's affinity mask, within the cgroup's quota and within this rank's
 * part of a machine that holds several ranks of a job. At least 1. */
size_t cores_usable(void);

/* Checks the option `cores`, and puts $FERRY_CORES in the place of a 0. It may stay 0. */
ferry_status cores_read_option(size_t *cores);

#endif
