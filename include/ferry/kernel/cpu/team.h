/* Not for kernels: the calls through which a kernel's loops reach its device's threads. */
#ifndef FERRY_KERNEL_CPU_TEAM_H
#define FERRY_KERNEL_CPU_TEAM_H

#include <stdint.h>

/* From the first iteration up to but not including the second. A kernel's macros may have any name
 * without the prefix, so all names here have it. */
struct ferry_part_ {
    uint64_t ferry_from_, ferry_to_;
};

struct ferry_team_ {
    /* Calls a function with an array of that many pointers, on this thread and perhaps on others,
     * and waits for all. */
    void (*ferry_run_)(uint64_t, uint64_t *, unsigned);

    /* In that function: given a loop's count and where this thread's last part ended, its next
     * part. The last is empty. */
    struct ferry_part_ (*ferry_next_part_)(uint64_t, uint64_t);
};

#endif
