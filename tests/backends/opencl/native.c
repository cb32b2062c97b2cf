/* Tests OpenCL's own commands on ferry's queues and buffers. */
#include "support.h"

#include <stdatomic.h>

SUITE(native);

static ferry_status status_of(cl_int code)
{
    return code == CL_SUCCESS ? FERRY_OK : FERRY_IO;
}

static ferry_status fill_two_words(const ferry_native_call *call, void *word)
{
    const ferry_native_memory *to = call->memory;
    if (to->address)
        return status_of(OPENCL(clEnqueueSVMMemFill)(call->stream, (void *)to->address, word, 4, 8,
                                                     0, NULL, NULL));
    return status_of(OPENCL(clEnqueueFillBuffer)(call->stream, to->object, word, 4, to->offset, 8,
                                                 0, NULL, NULL));
}

Test(native, a_command_runs_between_a_write_and_a_kernel_at_its_offset)
{
    new_words(device, 1, 0);
    ferry_buffer x = new_words(device, 4, 0);
    uint32_t words[4] = {1, 1, 1, 1}, nine = 9;
    OK(ferry_write(queue, x, 0, words, sizeof words, NULL));
    OK(ferry_native(queue, fill_two_words, &nine, FERRY_ARGS(ferry_at(x, 4)), NULL));
    OK(ferry_launch(queue, portable_kernel(device, "add"), 4,
                    FERRY_ARGS(ferry_at(x, 0), ferry_u32(10), ferry_u64(4)), NULL));
    OK(ferry_read(queue, words, x, 0, sizeof words, NULL));
    OK(ferry_finish(queue));
    SAME_BYTES(words, ((uint32_t[]){11, 19, 19, 11}), sizeof words);
}

static ferry_status note_context(const ferry_native_call *call, void *context)
{
    cl_context of_queue = NULL;
    OPENCL(clGetCommandQueueInfo)
    (call->stream, CL_QUEUE_CONTEXT, sizeof(cl_context), &of_queue, NULL);
    *(cl_context *)context = call->context;
    return of_queue == call->context ? FERRY_OK : FERRY_IO;
}

static cl_context context_of_device(void)
{
    cl_context context = NULL;
    OK(ferry_native(queue, note_context, &context, NULL, 0, NULL));
    OK(ferry_finish(queue));
    return context;
}

static atomic_bool barred;

static ferry_status bar(const ferry_native_call *call, void *event)
{
    cl_int code = OPENCL(clEnqueueBarrierWithWaitList)(call->stream, 1, &(cl_event){event}, NULL);
    barred = true;
    return status_of(code);
}

Test(native, its_signal_and_other_queues_wait_for_the_command_and_not_for_the_function)
{
    require_no_simulator("a command that stays pending after a flush");
    cl_event event = OPENCL(clCreateUserEvent)(context_of_device(), NULL);
    ferry_buffer x = new_words(device, 1, 1), y = new_words(device, 1, 0);
    ferry_queue *held = new_queue(device), *follower = new_queue(device);
    ferry_signal done, written, copied;
    OK(ferry_native(held, bar, event, NULL, 0, &done));
    OK(ferry_fill(held, x, 0, 4, &(uint32_t){2}, 4, &written));
    OK(ferry_after(follower, written));
    OK(ferry_copy(follower, y, 0, x, 0, 4, &copied));
    AWAIT(barred);

    uint32_t early = word_at(x, 0);
    ferry_status first = ferry_wait(done, 0.02), second = ferry_wait(copied, 0);
    EQUAL(OPENCL(clSetUserEventStatus)(event, CL_COMPLETE), CL_SUCCESS);
    HOLDS(early == 1 && first == FERRY_PENDING && second == FERRY_PENDING);
    OK(ferry_wait(copied, FERRY_FOREVER));
    EQUAL(word_at(y, 0), 2);
    OPENCL(clReleaseEvent)(event);
}

Test(native, the_callers_own_svm_can_be_adopted)
{
    require(FERRY_POINTERS);
    cl_context context = context_of_device();
    void *svm = OPENCL(clSVMAlloc)(context, CL_MEM_READ_WRITE, 16, 0);
    ferry_buffer x;
    OK(ferry_adopt(device, (uintptr_t)svm, 16, &x));
    OK(ferry_fill(queue, x, 0, 16, &(uint32_t){1}, 4, NULL));
    ferry_box box = {
        {ferry_at(x, 4), .row_stride = 8}, {.array = ferry_in((uint32_t[]){5, 6}, 8)}, 4, 2, 0};
    OK(ferry_copy_boxes(queue, &box, 1, NULL));
    OK(ferry_launch(queue, portable_kernel(device, "add"), 4,
                    FERRY_ARGS(ferry_at(x, 0), ferry_u32(10), ferry_u64(4)), NULL));
    uint32_t words[4];
    OK(ferry_read(queue, words, x, 0, 16, NULL));
    OK(ferry_finish(queue));
    SAME_BYTES(words, ((uint32_t[]){11, 15, 11, 16}), sizeof words);
    OK(ferry_free(x));
    OPENCL(clSVMFree)(context, svm);
}
