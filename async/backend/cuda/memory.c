/* Allocates a GPU's memory, and finds out whether one GPU can access another's. */
#include "async/backend/cuda/device.h"

#include "pool/base/error.h"

/* The driver guarantees an alignment of only 256 bytes, but it usually aligns whole huge pages to
 * their size. So this asks for extra room to align in only after the driver has once returned an
 * unaligned address. */
static cu_result alloc_aligned(struct gpu *gpu, size_t bytes, cu_address *start)
{
    if (!gpu->misaligns) {
        cu_result result = cu.cuMemAlloc(start, round_up(bytes, GPU_ALIGN));
        if (result != CU_OK || *start % GPU_ALIGN == 0)
            return result;
        gpu->misaligns = true;
        cu.cuMemFree(*start);
    }
    return cu.cuMemAlloc(start, bytes + GPU_ALIGN);
}

ferry_status cuda_alloc(struct accelerator *self, struct region *region)
{
    struct gpu *gpu = gpu_of(self);
    cu_address start = 0;
    size_t free_bytes = 0, total = 0;
    cu_result result = ON_GPU(gpu, alloc_aligned(gpu, region->bytes, &start));
    if (result == CU_OUT_OF_MEMORY && ON_GPU(gpu, cu.cuMemGetInfo(&free_bytes, &total)) == CU_OK)
        return fail(FERRY_NO_MEMORY,
                    "cannot obtain %zu bytes on %s: %zu of its %zu are free; trim a pool, or see "
                    "in nvidia-smi what else uses the GPU",
                    region->bytes, self->name, free_bytes, total);
    if (result != CU_OK)
        return cuda_fail(result, FERRY_NO_MEMORY, "cannot obtain %zu bytes on %s", region->bytes,
                         self->name);
    region->handle = (void *)start;
    region->device_address = round_up(start, GPU_ALIGN);
    return FERRY_OK;
}

void cuda_free(struct accelerator *self, struct region *region)
{
    ON_GPU(gpu_of(self), cu.cuMemFree((cu_address)region->handle));
}

/* Peer access is never disabled again, because the application may rely on it too. */
static bool enable_access(struct gpu *gpu, const struct gpu *other)
{
    int possible = 0;
    if (cu.cuDeviceCanAccessPeer(&possible, gpu->handle, other->handle) != CU_OK || !possible)
        return false;
    cu_result result = ON_GPU(gpu, cu.cuCtxEnablePeerAccess(other->context, 0));
    return result == CU_OK || result == CU_PEER_ALREADY_ENABLED;
}

bool cuda_is_peer(struct accelerator *self, struct accelerator *other_accelerator)
{
    struct gpu *gpu = gpu_of(self), *other = gpu_of(other_accelerator);
    if (gpu->context == other->context)
        return true;

    /* A cached answer is valid only until the other device closes: it may reopen with a new
     * context. */
    _Atomic uint64_t *slot = &gpu->peers[(size_t)other->handle % COUNT_OF(gpu->peers)];
    uint64_t known = *slot;
    if (known / 2 != other->serial)
        *slot = known = 2 * other->serial + enable_access(gpu, other);
    return known % 2;
}
