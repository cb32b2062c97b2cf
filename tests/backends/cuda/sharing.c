/* Tests ferry beside an application that uses CUDA itself, with its own context, memory and
 * calls. */
#if __has_include(<cuda.h>)
#include "nvidia.h"

#include <string.h>

SUITE(sharing);

static CUcontext current(void)
{
    CUcontext context;
    CU_OK(cuCtxGetCurrent, &context);
    return context;
}

static void use_every_part_of_a_device(CUcontext expected)
{
    ferry_device *other = open_device(NULL);
    HOLDS(current() == expected);
    uint32_t *x = scratch_words(1000, 1);
    OK(ferry_pin(other, x, 4000));
    ferry_kernel *add = portable_kernel(other, "add"), *absent;
    GIVES(FERRY_BUILD_FAILED, ferry_kernel_load(other, scratch_text("k.ptx", "?"), "k", &absent));
    HOLDS(current() == expected);
    ferry_queue *on = new_queue(other);
    OK(ferry_launch(on, add, 1000, FERRY_ARGS(ferry_inout(x, 4000), ferry_u32(1), ferry_u64(1000)),
                    NULL));
    OK(ferry_queue_destroy(on));
    ALL_WORDS(x, 1000, 2);
    OK(ferry_unpin(other, x));
    HOLDS(current() == expected);
    OK(close_device(other));
    HOLDS(current() == expected);
}

Test(sharing, the_threads_current_context_stays_as_it_was)
{
    use_every_part_of_a_device(NULL);
    use_every_part_of_a_device(enter_primary_context());
    leave_primary_context();
    HOLDS(current() == NULL);
}

struct native {
    __typeof__(cuCtxGetCurrent) *get_current;
    __typeof__(cuMemsetD32Async) *set;
    CUcontext given, current;
};

static ferry_status set_two_words(const ferry_native_call *call, void *user)
{
    struct native *native = user;
    native->given = call->context;
    return native->get_current(&native->current) ||
                   native->set(call->memory[0].address, 50, 2, call->stream)
               ? FERRY_IO
               : FERRY_OK;
}

Test(sharing, native_work_runs_in_queue_order_in_the_primary_context)
{
    struct native native = {CU(cuCtxGetCurrent), .set = CU(cuMemsetD32Async)};
    uint32_t x[4] = {1, 2, 3, 4};
    ferry_buffer buffer = new_buffer(ferry_device_pool(device), sizeof x);
    ferry_kernel *add = portable_kernel(device, "add");
    const ferry_arg args[] = {ferry_at(buffer, 0), ferry_u32(100), ferry_u64(4)};
    OK(ferry_write(queue, buffer, 0, x, sizeof x, NULL));
    OK(ferry_launch(queue, add, 4, args, COUNT(args), NULL));
    OK(ferry_native(queue, set_two_words, &native, FERRY_ARGS(ferry_at(buffer, 4)), NULL));
    OK(ferry_launch(queue, add, 4, args, COUNT(args), NULL));
    OK(ferry_read(queue, x, buffer, 0, sizeof x, NULL));
    OK(ferry_finish(queue));
    SAME_BYTES(x, ((uint32_t[]){201, 150, 150, 204}), sizeof x);
    HOLDS(native.given == native.current && native.given == enter_primary_context());
    leave_primary_context();
}

/* Checks copies of every width that the copy kernel has, with pageable and with pinned memory. */
static void check_copies(uint64_t address, size_t bytes)
{
    ferry_buffer adopted, own = new_buffer(ferry_device_pool(device), bytes);
    OK(ferry_adopt(device, address, bytes, &adopted));
    uint8_t *expected = scratch_noise(bytes, 0), *back = scratch_zeros(bytes);
    OK(ferry_write(queue, adopted, 0, expected, bytes, NULL));
    OK(ferry_finish(queue));
    const size_t offsets[] = {16, 4, 1, 32, 12, 7};
    for (size_t i = 0; i < COUNT(offsets); i++) {
        size_t offset = offsets[i], length = bytes - 3 * offset;
        uint8_t *noise = scratch_noise(length, i + 1);
        if (i == COUNT(offsets) / 2)
            OK(ferry_pin(device, back, bytes));
        memcpy(back, noise, length);
        memcpy(expected + offset, noise, length);
        OK(ferry_write(queue, adopted, offset, back, length, NULL));
        OK(ferry_read(queue, back, adopted, 0, bytes, NULL));
        OK(ferry_finish(queue));
        SAME_BYTES(back, expected, bytes);
    }
    OK(ferry_copy(queue, own, 0, adopted, 0, bytes, NULL));
    OK(ferry_fill(queue, adopted, 0, bytes, "\5\0\0\0", 4, NULL));
    OK(ferry_read(queue, back, own, 0, bytes, NULL));
    EQUAL(word_at(adopted, bytes / 4 - 1), 5);
    SAME_BYTES(back, expected, bytes);
    OK(ferry_unpin(device, back));
    OK(ferry_free(adopted));
}

Test(sharing, memory_from_a_kernels_malloc_is_copied_like_any_other)
{
    const char *source = "#include <ferry/kernel.h>\n#include <stdlib.h>\n"
                         "FERRY_KERNEL void k(void **out, uint64_t n) { *out = malloc(n); }\n";
    uint64_t address = 0;
    OK(ferry_launch(queue, cuda_kernel("k.c", source, NULL), 1,
                    FERRY_ARGS(ferry_out(&address, 8), ferry_u64(70000)), NULL));
    OK(ferry_finish(queue));
    check_copies(address, 70000);
}

Test(sharing, the_applications_own_allocation_can_be_adopted_and_outlives_the_device)
{
    CUdeviceptr address;
    uint32_t word = 0;
    enter_primary_context();
    CU_OK(cuMemAlloc, &address, 70000);
    check_copies(address, 70000);
    OK(close_device(device));
    CU_OK(cuMemcpyDtoH, &word, address, sizeof word);
    EQUAL(word, 5);
    CU_OK(cuMemFree, address);
    leave_primary_context();
}

static bool is_pinned(const void *host)
{
    unsigned type = 0;
    CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    CU_OK(cuPointerGetAttributes, 1, &attribute, &(void *){&type}, (CUdeviceptr)host);
    return type == CU_MEMORYTYPE_HOST;
}

Test(sharing, what_the_application_has_pinned_can_be_pinned_again_and_stays_its_own)
{
    void *allocated, *registered = scratch_zeros(MIB);
    enter_primary_context();
    CU_OK(cuMemHostAlloc, &allocated, MIB, 0);
    CU_OK(cuMemHostRegister, registered, MIB, 0);
    OK(ferry_pin(device, allocated, MIB));
    OK(ferry_pin(device, registered, MIB));
    OK(ferry_unpin(device, allocated));
    OK(close_device(device));
    HOLDS(is_pinned(allocated) && is_pinned(registered));
    CU_OK(cuMemHostUnregister, registered);
    CU_OK(cuMemFreeHost, allocated);
    leave_primary_context();
}

Test(sharing, a_range_stays_pinned_for_as_long_as_any_device_has_it_and_no_longer)
{
    char *host = scratch_zeros(MIB);
    ferry_device *other = open_device(NULL);
    enter_primary_context();
    OK(ferry_pin(device, host, MIB));
    OK(ferry_pin(other, host + 400 * KIB, 200 * KIB));
    OK(ferry_unpin(device, host));
    HOLDS(!is_pinned(host) && is_pinned(host + 400 * KIB));
    OK(ferry_pin(device, host, MIB));
    OK(close_device(other));
    HOLDS(is_pinned(host) && is_pinned(host + MIB - 1));
    OK(ferry_unpin(device, host));
    HOLDS(!is_pinned(host + 400 * KIB));
    leave_primary_context();
}

Test(sharing, a_kernels_fault_loses_every_device_on_the_gpu_and_they_still_close)
{
    ferry_device *other = open_device(NULL);
    ferry_queue *beside = new_queue(device), *elsewhere = new_queue(other);
    ferry_buffer word = new_words(other, 1, 0);
    ferry_signal faulty;
    OK(ferry_launch(queue, portable_kernel(device, "fill"), 1,
                    FERRY_ARGS(ferry_address(8), ferry_u32(1), ferry_u64(1)), &faulty));
    GIVES(FERRY_DEVICE_LOST, ferry_wait(faulty, FERRY_FOREVER));
    ERROR_SAYS("CUDA_ERROR_ILLEGAL_ADDRESS");
    GIVES(FERRY_DEVICE_LOST, ferry_queue_reset(beside));

    uint32_t value;
    OK(ferry_read(elsewhere, &value, word, 0, sizeof value, NULL));
    GIVES(FERRY_DEVICE_LOST, ferry_finish(elsewhere));
    OK(close_device(other));
    OK(close_device(device));
}
#endif
