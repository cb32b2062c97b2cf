/* Tests launches with an explicit grid. */
#if __has_include(<cuda.h>)
#include "nvidia.h"

SUITE(grids);

static const char source[] =
    "__global__ void shape(unsigned *out)\n"
    "{\n"
    "    unsigned seen[] = {gridDim.x, gridDim.y, gridDim.z, blockDim.x, blockDim.y, blockDim.z};\n"
    "    if (atomicAdd(out + 6, 1) == 0)\n"
    "        for (int i = 0; i < 6; i++) out[i] = seen[i];\n"
    "}\n"
    "__global__ void reverse(unsigned *x, unsigned n)\n"
    "{\n"
    "    __shared__ unsigned last[256];\n"
    "    extern __shared__ unsigned tile[];\n"
    "    x += blockIdx.x * n;\n"
    "    last[threadIdx.x] = n - 1;\n"
    "    for (unsigned i = threadIdx.x; i < n; i += blockDim.x) tile[i] = x[i];\n"
    "    __syncthreads();\n"
    "    for (unsigned i = threadIdx.x; i < n; i += blockDim.x) x[i] = tile[last[0] - i];\n"
    "}\n"
    "__global__ void __launch_bounds__(64) narrow(unsigned *out) { atomicMax(out, blockDim.x); }\n";

static ferry_kernel *kernel_called(const char *name)
{
    return cuda_kernel("k.cu", source, name);
}

Test(grids, the_kernel_sees_the_grid_that_was_given)
{
    uint32_t seen[7] = {0};
    OK(ferry_launch_grid(queue, kernel_called("shape"), &(ferry_grid){{2, 3, 4}, {5, 6, 0}, 0},
                         FERRY_ARGS(ferry_inout(seen, sizeof seen)), NULL));
    OK(ferry_finish(queue));
    SAME_BYTES(seen, ((uint32_t[]){2, 3, 4, 5, 6, 1, 720}), sizeof seen);
}

Test(grids, one_item_is_one_thread)
{
    uint32_t seen[7] = {0};
    OK(ferry_launch(queue, kernel_called("shape"), 1, FERRY_ARGS(ferry_inout(seen, sizeof seen)),
                    NULL));
    OK(ferry_finish(queue));
    ALL_WORDS(seen, 7, 1);
}

Test(grids, a_loop_runs_each_iteration_once_on_any_grid_and_for_any_number_of_items)
{
    enum { WORDS = 1009 };
    uint32_t *x = scratch_words(WORDS, 0);
    ferry_kernel *add = portable_kernel(device, "add");
    const ferry_arg args[] = {ferry_inout(x, WORDS * 4), ferry_u32(1), ferry_u64(WORDS)};
    OK(ferry_launch_grid(queue, add, &(ferry_grid){{2, 3, 2}, {3, 2, 5}, 0}, args, 3, NULL));
    OK(ferry_launch(queue, add, 2, args, 3, NULL));
    OK(ferry_launch(queue, add, UINT64_MAX, args, 3, NULL));
    OK(ferry_finish(queue));
    ALL_WORDS(x, WORDS, 3);
}

static size_t most_dynamic_bytes(void)
{
    return (size_t)gpu_attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) - 256 * 4;
}

Test(grids, shared_memory_may_be_as_large_as_the_gpu_allows)
{
    const size_t sizes[] = {400, most_dynamic_bytes(), 40 * KIB};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        uint32_t n = (uint32_t)(sizes[i] / 4), *x = scratch_words(2 * n, 0);
        for (uint32_t at = 0; at < 2 * n; at++)
            x[at] = at;
        OK(ferry_launch_grid(queue, kernel_called("reverse"), &(ferry_grid){{2}, {32}, sizes[i]},
                             FERRY_ARGS(ferry_inout(x, 2 * sizes[i]), ferry_u32(n)), NULL));
        OK(ferry_finish(queue));
        for (uint32_t at = 0; at < 2 * n; at++)
            EQUAL(x[at], at / n * n + n - 1 - at % n);
    }
}

Test(grids, one_that_cannot_run_fails_its_work_and_says_why)
{
    const struct {
        ferry_grid grid;
        const char *says;
    } wrongs[] = {
        {{{UINT32_MAX}, {1}, 0}, "blocks in x"},
        {{{1, 65536}, {1}, 0}, "blocks in y"},
        {{{1}, {1, 1, 65}, 0}, "threads in z"},
        {{{1}, {64, 64}, 0}, "4096 threads in a block"},
        {{{1}, {1}, most_dynamic_bytes() + 1}, "shared memory"},
        {{{1}, {1}, 4 * GIB}, "shared memory"},
    };
    ferry_buffer x = new_words(device, 1, 5);
    for (size_t i = 0; i < COUNT(wrongs); i++) {
        OK(ferry_launch_grid(queue, kernel_called("reverse"), &wrongs[i].grid,
                             FERRY_ARGS(ferry_at(x, 0), ferry_u32(1)), NULL));
        GIVES(FERRY_INVALID, ferry_finish(queue));
        ERROR_SAYS(wrongs[i].says);
        ERROR_SAYS("reverse");
        OK(ferry_queue_reset(queue));
    }
    EQUAL(word_at(x, 0), 5);
}

Test(grids, a_kernels_own_bound_on_its_block_is_kept)
{
    ferry_buffer x = new_words(device, 1, 0);
    OK(ferry_launch(queue, kernel_called("narrow"), 1000, FERRY_ARGS(ferry_at(x, 0)), NULL));
    EQUAL(word_at(x, 0), 64);
    OK(ferry_launch_grid(queue, kernel_called("narrow"), &(ferry_grid){{1}, {65}, 0},
                         FERRY_ARGS(ferry_at(x, 0)), NULL));
    GIVES(FERRY_INVALID, ferry_finish(queue));
    ERROR_SAYS("is 64");
}
#endif
