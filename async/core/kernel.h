/* A kernel that has been loaded on a device. */
#ifndef ASYNC_CORE_KERNEL_H
#define ASYNC_CORE_KERNEL_H

#include "async/compile/signature.h"

struct ferry_kernel {
    ferry_device *device;
    char *name;
    uint64_t entry;       /* the device's own handle */
    uint64_t set_threads; /* in a .so, the function that says how many run its loops; or 0 */
    bool runs_anywhere;   /* on a CPU, it is known not to depend on the thread that calls it */
    bool has_statics;     /* its file has static variables that can change, or may have */
    void *module;         /* the device's record of the file that it is in */
    size_t loads;        /* that have returned it, less the unloads; under the device's `loading` */
    struct tally *tally; /* the observer's */
    struct signature signature;
    SLIST_ENTRY(ferry_kernel) link;
};

#endif
