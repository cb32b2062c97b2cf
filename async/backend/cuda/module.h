/* Code that is loaded on a GPU. All but the release is under the device's `loading`. */
#ifndef ASYNC_BACKEND_CUDA_MODULE_H
#define ASYNC_BACKEND_CUDA_MODULE_H

#include "async/backend/cuda/compiler.h"
#include "async/backend/cuda/device.h"
#include "async/backend/cuda/kernel_lookup.h"
#include "async/compile/disk_cache.h"

struct cuda_module {
    struct cache_key key;
    cu_module handle;
    struct cuda_entries entries;
    bool has_parameters; /* its entries do; otherwise the driver is asked */
    bool has_statics;
    size_t users; /* the loads that have not been undone */
    SLIST_ENTRY(cuda_module) link;
};

/* NULL if there is none. */
struct cuda_module *cuda_module_find(struct gpu *gpu, struct cache_key key);

/* Loads the binary if there is one, and else the PTX. */
ferry_status cuda_module_add(struct gpu *gpu, struct cache_key key, const struct cuda_code *code,
                             const char *origin, struct cuda_module **module);

/* Makes the kernel called `name` ready to launch, and fills in `kernel` for it. */
ferry_status cuda_module_kernel(struct gpu *gpu, struct cuda_module *module, const char *origin,
                                const char *name, ferry_kernel *kernel);

/* Undoes a cuda_module_kernel(). The last unloads the module. */
void cuda_module_drop(struct gpu *gpu, struct cuda_module *module);

void cuda_modules_release(struct gpu *gpu);

#endif
