/* The modules that one CPU device has loaded. No lock is needed: loads come one at a time. */
#ifndef ASYNC_BACKEND_CPU_MODULE_CACHE_H
#define ASYNC_BACKEND_CPU_MODULE_CACHE_H

#include "async/backend/cpu/product.h"
#include "async/core/device.h"

#include <sys/types.h>

struct loaded {
    struct cache_key identity; /* two loads with the same one share their statics */
    struct product product;    /* of a source file */

    /* Or else of a shared object of the user's. */
    char *path;
    struct inputs file; /* as it was loaded */
    dev_t device;
    ino_t inode;
    bool is_copy;      /* it is loaded from a copy in memory, and not from its path */
    bool is_permanent; /* the loader cannot unload it, so this record outlives its users */

    bool has_statics;
    size_t users; /* the loads that have not been undone */
    uint64_t module;
    SLIST_ENTRY(loaded) link; /* oldest first, as one may need another */
};

struct library {
    /* module_open(), module_close() and module_find(), wherever the device runs its kernels. The
     * first opens `*fd`, or `loaded->path` if that is -1. */
    ferry_status (*open)(struct library *library, struct loaded *loaded, int *fd);
    ferry_status (*close)(struct library *library, uint64_t module);
    ferry_status (*find)(struct library *library, uint64_t module, const char *name,
                         uint64_t *entry);
    bool in_application; /* its kernels run in the calling process */
    bool checked;        /* its .c files are built with BUILD_CHECKED */
    SLIST_HEAD(, loaded) modules;
};

/* As in struct backend_ops. */
ferry_status library_load(struct library *library, const ferry_kernel_options *options,
                          ferry_kernel *kernel);
ferry_status library_unload(struct library *library, const ferry_kernel *kernel);

/* For a new process to run the kernels: opens every module again, and finds each kernel anew. */
ferry_status library_reload(struct library *library, ferry_device *device);

/* Calls `close`, if there is one, for each module. */
void library_release(struct library *library, void (*close)(uint64_t module));

#endif
