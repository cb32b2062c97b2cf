/* Shared objects in the process that runs the kernels. No lock is needed. Whatever their
 * constructors and destructors do to the calling thread's settings is undone. */
#ifndef ASYNC_BACKEND_CPU_DL_MODULE_H
#define ASYNC_BACKEND_CPU_DL_MODULE_H

#include "pool/base/base.h"

/* Opens the file that is at `path` now, or with no path the file in memory `*fd`. That is a new
 * copy, with statics of its own. A success takes `*fd` over, and sets it to -1. */
ferry_status module_open(const char *path, int *fd, uint64_t *module);
void module_close(uint64_t module);

/* Whether this process has loaded the file that is at the absolute `path`, under any name. */
bool module_is_loaded(const char *path);

/* FERRY_UNAVAILABLE unless the module itself has such a function. */
ferry_status module_find(uint64_t module, const char *name, uint64_t *entry);

#endif
