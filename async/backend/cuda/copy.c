/* Chooses the driver call that performs a transfer. cuda_copy() makes the GPU's context current,
 * and all other functions here rely on that. */
#include "async/backend/cuda/device.h"

static bool is_adopted(struct mem_ref ref)
{
    return ref.region && !ref.region->handle;
}

static cu_context context_of(struct mem_ref ref)
{
    return gpu_of_device(ref.region->remote->owner)->context;
}

static cu_result copy_row(cu_stream stream, struct mem_ref to, struct mem_ref from, size_t bytes)
{
    cu_address target = mem_ref_device_address(to), source = mem_ref_device_address(from);
    if (!from.region)
        return cu.cuMemcpyHtoDAsync(target, from.at, bytes, stream);
    if (!to.region)
        return cu.cuMemcpyDtoHAsync(to.at, source, bytes, stream);
    if (context_of(to) == context_of(from))
        return cu.cuMemcpyDtoDAsync(target, source, bytes, stream);
    return cu.cuMemcpyPeerAsync(target, context_of(to), source, context_of(from), bytes, stream);
}

static struct cu_copy_side side_of(struct mem_ref ref, size_t pitch)
{
    if (!ref.region)
        return (struct cu_copy_side){.type = CU_HOST_MEMORY, .host = ref.at, .pitch = pitch};
    return (struct cu_copy_side){
        .type = CU_DEVICE_MEMORY, .device = mem_ref_device_address(ref), .pitch = pitch};
}

/* Copies rows between the host and the device. A pitch above the driver's limit needs one call per
 * row, but the limit is near 2 GiB, so such a transfer has few rows. */
static cu_result copy_rows(const struct gpu *gpu, cu_stream stream, const struct transfer *transfer)
{
    if (max_size(transfer->to_pitch, transfer->from_pitch) <= gpu->limits.pitch) {
        struct cu_copy_2d copy = {side_of(transfer->from, transfer->from_pitch),
                                  side_of(transfer->to, transfer->to_pitch), transfer->bytes,
                                  transfer->rows};
        return cu.cuMemcpy2DAsync((const struct CUDA_MEMCPY2D_st *)&copy, stream);
    }
    cu_result result = CU_OK;
    for (size_t row = 0; row < transfer->rows && result == CU_OK; row++)
        result =
            copy_row(stream, mem_ref_after(transfer->to, row * transfer->to_pitch),
                     mem_ref_after(transfer->from, row * transfer->from_pitch), transfer->bytes);
    return result;
}

/* Finds the address that a kernel must use. Registered host memory may have a different address on
 * the GPU. */
static cu_result address_for_kernel(struct mem_ref ref, cu_address *address)
{
    *address = mem_ref_device_address(ref);
    if (ref.region)
        return CU_OK;
    unsigned attribute = CU_POINTER_ON_DEVICE;
    void *value = address;
    cu_result result = cu.cuPointerGetAttributes(1, &attribute, &value, (cu_address)ref.at);
    return result == CU_OK && *address == 0 ? CU_INVALID_VALUE : result;
}

static cu_result copy_by_kernel(const struct gpu *gpu, cu_stream stream,
                                const struct transfer *transfer)
{
    struct copy_rows copy = {.bytes = transfer->bytes,
                             .rows = transfer->rows,
                             .to_pitch = transfer->to_pitch,
                             .from_pitch = transfer->from_pitch};
    cu_result result = address_for_kernel(transfer->to, &copy.to);
    if (result == CU_OK)
        result = address_for_kernel(transfer->from, &copy.from);
    return result == CU_OK ? copy_kernel_launch(&gpu->copy_kernel, stream, copy) : result;
}

static cu_result copy(const struct gpu *gpu, cu_stream stream, const struct transfer *transfer)
{
    /* The driver's copy calls must not be used on memory that a kernel got from malloc(), and no
     * documented call distinguishes that from cudaMalloc() memory. Adopted memory may be either. */
    if (is_adopted(transfer->to) || is_adopted(transfer->from))
        return copy_by_kernel(gpu, stream, transfer);

    if (transfer->rows == 1 ||
        (transfer->to_pitch == transfer->bytes && transfer->from_pitch == transfer->bytes))
        return copy_row(stream, transfer->to, transfer->from, transfer->bytes * transfer->rows);

    /* Within a device, the 2-D call "may fail for pitches not computed by cuMemAllocPitch()". */
    if (transfer->to.region && transfer->from.region)
        return copy_by_kernel(gpu, stream, transfer);
    return copy_rows(gpu, stream, transfer);
}

ferry_status cuda_copy(struct accelerator *self, void *stream, const struct transfer *transfer)
{
    cu_result result = ON_GPU(gpu_of(self), copy(gpu_of(self), stream, transfer));
    return result == CU_OK ? FERRY_OK
                           : cuda_fail(result, FERRY_IO, "cannot copy %zu bytes on %s",
                                       transfer->bytes * transfer->rows, self->name);
}
