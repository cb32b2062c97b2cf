/* What this process's control group allows it, as in a container or a batch job. Passing its limit
 * on memory brings the out-of-memory killer, however much the machine has free.
 *
 * `root` is put before "/proc" and "/sys", and is "" but in tests. All give SIZE_MAX if there is
 * no limit, or none can be read. */
#ifndef ASYNC_OS_CGROUP_H
#define ASYNC_OS_CGROUP_H

#include <stddef.h>

/* The least limit on memory of the group and of those above it. */
size_t cgroup_limit(const char *root);

/* The least memory that any of them has left. Cached files count as free, but finding their size is
 * slow, so a result of `enough` or more may leave them out. */
size_t cgroup_room(const char *root, size_t enough);

/* The least quota of CPU time that any of them has, in cores and rounded up. */
size_t cgroup_cores(const char *root);

#endif
