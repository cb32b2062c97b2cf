/* Decides how many cores the library uses. Nothing here needs the engine lock. */
#ifndef ASYNC_OS_CORES_H
#define ASYNC_OS_CORES_H

#include "pool/base/base.h"

#define MAX_CORES 4096

/* Returns the number of cores in the calling thread's affinity mask, but no more than the cgroup's
 * quota, or than this rank's share of a machine that runs several MPI ranks. At least 1. */
size_t cores_usable(void);

/* Checks the `cores` option. If it is 0, replaces it with $FERRY_CORES, if that is set. */
ferry_status cores_read_option(size_t *cores);

#endif
