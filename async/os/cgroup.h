/* The limits of this process's control group (cgroup), as in a container or a batch job. Exceeding
 * the memory limit triggers the out-of-memory killer, however much memory the machine has free.
 *
 * `root` is a prefix for "/proc" and "/sys"; it is "" except in tests. Each function returns
 * SIZE_MAX if there is no limit, or if none can be read.
 */
#ifndef ASYNC_OS_CGROUP_H
#define ASYNC_OS_CGROUP_H

#include <stddef.h>

/* Returns the smallest memory limit among the group and its ancestors. */
size_t cgroup_limit(const char *root);

/* Returns the least memory that the group or any ancestor has left. Cached files count as free.
 * Finding their size is slow, so a result of `enough` or more may leave them out. */
size_t cgroup_room(const char *root, size_t enough);

/* Returns the smallest CPU quota among the group and its ancestors, in cores, rounded up. */
size_t cgroup_cores(const char *root);

#endif
