/* The modules that one CPU device has loaded. No lock is needed: loads come one at a time. */
#ifndef ASYNC_DEVICE_CPU_LIBRARY_H
#define ASYNC_DEVICE_CPU_LIBRARY_H

#include "async/device.h"
#include "async/device/cache.h"

struct loaded {
    struct cache_key key;
    char *path;         /* of a shared object of the user's */
    struct blob object; /* or else what was built */
    uint64_t module;
    int fd;                   /* for module_close(), or -1 */
    SLIST_ENTRY(loaded) link; /* oldest first, as one may need another */
};

struct library {
    /* module_open() and module_find(), wherever the device runs its kernels. `open` may keep
     * `loaded->fd`, or close it. */
    ferry_status (*open)(struct library *library, struct loaded *loaded);
    ferry_status (*find)(struct library *library, uint64_t module, const char *name,
                         uint64_t *entry);
    bool checked; /* its .c files are built with BUILD_CHECKED */
    SLIST_HEAD(, loaded) modules;
};

/* As in struct device_kind. */
ferry_status library_load(struct library *library, const ferry_kernel_options *options,
                          ferry_kernel *kernel);

/* For a new process to run the kernels: opens every module again, and finds each kernel anew. */
ferry_status library_reload(struct library *library, ferry_device *device);

/* Calls `close`, if there is one, for each module. */
void library_release(struct library *library, void (*close)(uint64_t module, int fd));

#endif
